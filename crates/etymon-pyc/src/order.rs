//! Orders the nodes of a graph so that only the edges that close a loop point backward.

/// Stands for no node.
pub const NOWHERE: u32 = u32::MAX;

/// The nodes that can be reached from `entry`, in reverse postorder. Where the choice is free, a
/// node's first successor comes before its second. Successors from `count` up are ignored.
pub fn reverse_postorder(
    count: usize,
    entry: u32,
    successors: impl Fn(u32) -> [u32; 2],
) -> Vec<u32> {
    let mut order = Vec::with_capacity(count);
    let mut seen = vec![false; count];
    let mut path = Vec::with_capacity(count);
    path.push((entry, successors(entry)));
    seen[entry as usize] = true;
    while let Some(&(node, [first, second])) = path.last() {
        match [second, first].into_iter().find(|&next| seen.get(next as usize) == Some(&false)) {
            Some(next) => {
                seen[next as usize] = true;
                path.push((next, successors(next)));
            }
            None => {
                order.push(node);
                path.pop();
            }
        }
    }
    order.reverse();
    order
}

/// The place of each of `count` nodes in `order`, or `NOWHERE`.
pub fn ranks(count: usize, order: &[u32]) -> Vec<u32> {
    let mut ranks = vec![NOWHERE; count];
    for (rank, &node) in order.iter().enumerate() {
        ranks[node as usize] = rank as u32;
    }
    ranks
}
