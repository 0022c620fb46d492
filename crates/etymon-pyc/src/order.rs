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
    // Each node on the way down, with the successor that is still to be tried.
    let mut path: Vec<(u32, u32)> = Vec::with_capacity(count);
    let mut next = entry;
    loop {
        while let Some(is_seen @ false) = seen.get_mut(next as usize) {
            *is_seen = true;
            let [first, second] = successors(next);
            path.push((next, if second == NOWHERE { NOWHERE } else { first }));
            next = if second == NOWHERE { first } else { second };
        }
        while let Some((node, _)) = path.pop_if(|(_, untried)| *untried == NOWHERE) {
            order.push(node);
        }
        let Some((_, untried)) = path.last_mut() else { break };
        next = std::mem::replace(untried, NOWHERE);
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
