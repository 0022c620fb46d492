//! Matrix products that read their operands in place. A library first copies them into panels,
//! which does not pay for anything as small as one head's attention.

use multiversion::multiversion;
use multiversion::target::target_cfg_f;

/// A matrix inside a slice.
#[derive(Clone, Copy)]
pub struct View<'a> {
    numbers: &'a [f32],
    /// From one row to the next, and from one column to the next.
    strides: [usize; 2],
}

impl<'a> View<'a> {
    #[inline]
    pub fn new(numbers: &'a [f32], stride: usize) -> Self {
        Self { numbers, strides: [stride, 1] }
    }

    #[inline]
    pub fn transposed(self) -> Self {
        Self { strides: [self.strides[1], self.strides[0]], ..self }
    }

    /// The part that begins at this row and column.
    #[inline]
    pub fn from(self, row: usize, column: usize) -> Self {
        Self { numbers: &self.numbers[row * self.strides[0] + column * self.strides[1]..], ..self }
    }

    #[inline]
    fn holds(self, height: usize, width: usize) -> bool {
        (height - 1) * self.strides[0] + (width - 1) * self.strides[1] < self.numbers.len()
    }
}

struct Operands<'a> {
    left: View<'a>,
    right: View<'a>,
    stride: usize,
    height: usize,
    depth: usize,
}

impl Operands<'_> {
    /// The sums of a tile stay in registers. Returns its height.
    #[inline(always)]
    fn tile<const ROWS: usize, const COLUMNS: usize, const FUSED: bool>(
        &self,
        sums: &mut [f32],
        row: usize,
        column: usize,
    ) -> usize {
        let (left, right) = (self.left.from(row, 0), self.right.from(0, column));
        assert!(left.holds(ROWS, self.depth) && right.holds(self.depth, COLUMNS));
        let mut tile = [[0.0f32; COLUMNS]; ROWS];
        for step in 0..self.depth {
            // SAFETY: both views were just seen to hold the tile, and `right` has plain rows.
            let terms = unsafe {
                right.numbers.as_ptr().add(step * right.strides[0]).cast::<[f32; COLUMNS]>().read()
            };
            for (place, tile) in tile.iter_mut().enumerate() {
                let place = place * left.strides[0] + step * left.strides[1];
                // SAFETY: as above.
                let scale = unsafe { *left.numbers.get_unchecked(place) };
                for (sum, term) in tile.iter_mut().zip(terms) {
                    *sum = if FUSED { scale.mul_add(term, *sum) } else { scale * term + *sum };
                }
            }
        }
        for (place, tile) in tile.into_iter().enumerate() {
            let sums = &mut sums[(row + place) * self.stride + column..][..COLUMNS];
            sums.iter_mut().zip(tile).for_each(|(sum, term)| *sum += term);
        }
        ROWS
    }

    /// Returns its width.
    #[inline(always)]
    fn strip<const COLUMNS: usize, const FUSED: bool>(
        &self,
        sums: &mut [f32],
        column: usize,
    ) -> usize {
        let mut row = 0;
        while row < self.height {
            row += match self.height - row {
                1 => self.tile::<1, COLUMNS, FUSED>(sums, row, column),
                2 | 3 => self.tile::<2, COLUMNS, FUSED>(sums, row, column),
                4 | 5 | 8 => self.tile::<4, COLUMNS, FUSED>(sums, row, column),
                _ => self.tile::<6, COLUMNS, FUSED>(sums, row, column),
            };
        }
        COLUMNS
    }

    #[inline(always)]
    fn all<const FUSED: bool>(&self, sums: &mut [f32], width: usize) {
        let mut column = 0;
        while column < width {
            column += match width - column {
                16.. => self.strip::<16, FUSED>(sums, column),
                8.. => self.strip::<8, FUSED>(sums, column),
                _ => self.strip::<1, FUSED>(sums, column),
            };
        }
    }
}

/// Adds `left * right` to `sums`, whose rows are `stride` apart. `right` is not a transpose.
#[multiversion(targets("x86_64+avx+avx2+fma"))]
pub fn add_product(sums: &mut [f32], stride: usize, left: View, right: View, sizes: [usize; 3]) {
    let [height, depth, width] = sizes;
    assert_eq!(right.strides[1], 1);
    let operands = Operands { left, right, stride, height, depth };
    if target_cfg_f!(any(target_feature = "fma", target_arch = "aarch64")) {
        operands.all::<true>(sums, width);
    } else {
        operands.all::<false>(sums, width);
    }
}
