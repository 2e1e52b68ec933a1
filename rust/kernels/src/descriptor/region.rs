//! Planes stored with a margin of zeros, so that a filter is one long loop over the whole plane.

use std::ops::Range;

/// Zeros on every side of a plane. Neighbouring rows share theirs.
pub const MARGIN: usize = 6;

/// The layout of a plane, and which of its pixels count.
pub struct Region {
    pub height: usize,
    pub width: usize,
    /// Stretches of inside pixels, as places in the plane.
    runs: Vec<Range<usize>>,
    pub count: usize,
}

impl Region {
    pub fn whole(height: usize, width: usize) -> Self {
        let mut region = Self { height, width, runs: Vec::new(), count: height * width };
        region.runs = (0..height).map(|row| region.row(row)).collect();
        region
    }

    /// The pixels for which `inside(row, column)` holds.
    pub fn new(height: usize, width: usize, inside: impl Fn(usize, usize) -> bool) -> Self {
        let mut region = Self { height, width, runs: Vec::new(), count: 0 };
        for row in 0..height {
            for (column, place) in region.row(row).enumerate() {
                if inside(row, column) {
                    region.count += 1;
                    match region.runs.last_mut() {
                        Some(run) if run.end == place => run.end += 1,
                        _ => region.runs.push(place..place + 1),
                    }
                }
            }
        }
        region
    }

    pub fn is_whole(&self) -> bool {
        self.count == self.height * self.width
    }

    #[inline(always)]
    pub fn stride(&self) -> usize {
        self.width + MARGIN
    }

    #[inline(always)]
    pub fn row(&self, row: usize) -> Range<usize> {
        let start = (row + MARGIN) * self.stride() + MARGIN;
        start..start + self.width
    }

    /// From the first pixel to the last, with the margins between the rows.
    #[inline(always)]
    pub fn span(&self) -> Range<usize> {
        self.row(0).start..self.row(self.height - 1).end
    }

    /// The part of `plane` that lies `down` rows and `right` columns from the span.
    #[inline(always)]
    pub fn shifted<'a, T>(&self, plane: &'a [T], down: isize, right: isize) -> &'a [T] {
        let span = self.span();
        &plane[span.start.wrapping_add_signed(down * self.stride() as isize + right)..]
            [..span.len()]
    }

    pub fn zeros<T: Copy + Default>(&self) -> Vec<T> {
        vec![T::default(); (self.height + 2 * MARGIN) * self.stride() + MARGIN]
    }

    /// A plane that holds `value` inside and zero elsewhere.
    pub fn painted<T: Copy + Default>(&self, value: T) -> Vec<T> {
        let mut plane = self.zeros();
        self.runs.iter().for_each(|run| plane[run.clone()].fill(value));
        plane
    }

    /// The inside values of `plane`, side by side.
    pub fn gather(&self, plane: &[f64]) -> Vec<f64> {
        let mut values = Vec::with_capacity(self.count);
        self.runs.iter().for_each(|run| values.extend_from_slice(&plane[run.clone()]));
        values
    }

    /// Sets everything outside to zero.
    pub fn clear_outside(&self, plane: &mut [f64]) {
        let mut start = 0;
        for run in &self.runs {
            plane[start..run.start].fill(0.0);
            start = run.end;
        }
        plane[start..].fill(0.0);
    }

    /// Copies the outermost pixels of `plane` one step into the margin.
    pub fn repeat_edges<T: Copy>(&self, plane: &mut [T]) {
        for row in (0..self.height).map(|row| self.row(row)) {
            (plane[row.start - 1], plane[row.end]) = (plane[row.start], plane[row.end - 1]);
        }
        let (top, bottom) = (self.row(0), self.row(self.height - 1));
        plane.copy_within(top.start - 1..top.end + 1, top.start - 1 - self.stride());
        plane.copy_within(bottom.start - 1..bottom.end + 1, bottom.start - 1 + self.stride());
    }

    /// The pixels whose 3×3 block is inside. With `keep_rim`, the image's edge does not count
    /// as outside.
    pub fn eroded(&self, keep_rim: bool) -> Self {
        let (height, width) = (self.height, self.width);
        if self.is_whole() && keep_rim {
            return Self::whole(height, width);
        }
        if self.is_whole() {
            let inner = |row| self.row(row).start + 1..self.row(row).end - 1;
            let runs: Vec<_> = (1..height - 1).map(inner).filter(|run| !run.is_empty()).collect();
            return Self { height, width, count: runs.iter().map(Range::len).sum(), runs };
        }
        let mut inside = self.painted(true);
        if keep_rim {
            self.repeat_edges(&mut inside);
        }
        Self::new(height, width, |row, column| {
            let place = self.row(row).start + column;
            let line = |middle: usize| inside[middle - 1] & inside[middle] & inside[middle + 1];
            line(place - self.stride()) & line(place) & line(place + self.stride())
        })
    }
}
