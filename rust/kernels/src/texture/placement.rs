//! Where windows are laid. It depends on the region alone, never on the pixels.

/// One of the three families of planes through a volume: its axes across planes, rows and columns.
pub type Orientation = [usize; 3];

/// The slices, then the two families at right angles to them.
pub const ORIENTATIONS: [Orientation; 3] = [[0, 1, 2], [1, 0, 2], [2, 0, 1]];

/// Fibonacci lattices, which spread evenly: one point in `period`, with a shift between rows.
/// The periods are odd, so that windows meet JPEG's blocks in every phase.
const LATTICES: [(usize, usize); 8] =
    [(1, 0), (3, 1), (5, 2), (13, 5), (21, 8), (55, 21), (89, 34), (233, 89)];

/// A region seen as a pile of planes.
pub struct Planes {
    shape: [usize; 3],
    pub strides: [usize; 3],
    /// For each pixel, the side of the largest square inside the region that starts there.
    /// `None` if the region is the whole image.
    room: Option<Vec<u8>>,
}

/// Windows that start in consecutive columns of one row.
struct Stretch {
    start: [usize; 3],
    length: usize,
}

impl Planes {
    pub fn new(shape: [usize; 3], inside: Option<&[bool]>, orientation: Orientation) -> Self {
        let strides = orientation.map(|axis| shape[axis + 1..].iter().product());
        let shape @ [_, height, width] = orientation.map(|axis| shape[axis]);
        let room = inside.map(|inside| {
            let mut room = vec![0u8; inside.len()];
            for line in (0..shape[0] * height).rev() {
                let (plane, row, sides) = (line / height, line % height, line * width);
                let first = plane * strides[0] + row * strides[1];
                let (mut right, mut diagonal) = (0, 0);
                for column in (0..width).rev() {
                    let below = if row + 1 < height { room[sides + width + column] } else { 0 };
                    let side = below.min(right).min(diagonal).saturating_add(1);
                    right = side * u8::from(inside[first + column * strides[2]]);
                    (room[sides + column], diagonal) = (right, below);
                }
            }
            room
        });
        Self { shape, strides, room }
    }

    /// The side of the largest square inside the region, up to 255.
    pub fn widest(&self) -> usize {
        match &self.room {
            Some(room) => room.iter().copied().max().unwrap_or(0).into(),
            None => self.shape[1].min(self.shape[2]).min(u8::MAX.into()),
        }
    }

    /// The places of the first pixels of an even spread of the windows of `side` that fit.
    /// They are thinned while about `enough` remain, but to no fewer than one in `sparsest`.
    pub fn windows(&self, side: usize, enough: usize, sparsest: usize) -> Vec<usize> {
        let stretches = self.stretches(side);
        let fitting: usize = stretches.iter().map(|stretch| stretch.length).sum();
        let longest = (fitting / enough).clamp(1, sparsest);
        let (period, shift) = LATTICES[LATTICES.partition_point(|&(p, _)| p <= longest) - 1];
        let phase = |[plane, row, column]: [usize; 3]| column + shift * (row + 2 * plane);
        // Counted from the first window, so that what surrounds a region changes nothing.
        let origin = stretches.first().map_or(0, |first| phase(first.start) % period);
        let mut places = Vec::with_capacity(fitting / period + stretches.len());
        for &Stretch { start, length } in &stretches {
            let first: usize = start.iter().zip(self.strides).map(|(at, stride)| at * stride).sum();
            let skipped = (origin + period - phase(start) % period) % period;
            places.extend((skipped..length).step_by(period).map(|k| first + k * self.strides[2]));
        }
        places
    }

    fn stretches(&self, side: usize) -> Vec<Stretch> {
        let [planes, height, width] = self.shape;
        let mut found = Vec::new();
        for (plane, row) in (0..planes * height).map(|line| (line / height, line % height)) {
            let Some(room) = &self.room else {
                if row + side <= height && side <= width {
                    found.push(Stretch { start: [plane, row, 0], length: width - side + 1 });
                }
                continue;
            };
            let fits = |room: &u8| usize::from(*room) >= side;
            let mut column = 0;
            let line = &room[(plane * height + row) * width..][..width];
            for run in line.chunk_by(|a, b| fits(a) == fits(b)) {
                if fits(&run[0]) {
                    found.push(Stretch { start: [plane, row, column], length: run.len() });
                }
                column += run.len();
            }
        }
        found
    }
}
