//! Finds the range that holds an address, among ranges that may overlap.

use std::cmp::Reverse;
use std::ops::Range;

pub struct Ranges<T> {
    entries: Vec<(Range<u64>, T)>,
    /// From each of these addresses to the next, the entry that holds them.
    pieces: Vec<(u64, Option<usize>)>,
}

impl<T: Copy> Ranges<T> {
    pub fn new(entries: impl IntoIterator<Item = (Range<u64>, T)>) -> Self {
        let mut entries: Vec<_> = entries.into_iter().filter(|(range, _)| !range.is_empty()).collect();
        entries.sort_by_key(|(range, _)| (range.start, Reverse(range.end)));
        let mut edges: Vec<u64> = entries.iter().flat_map(|(range, _)| [range.start, range.end]).collect();
        edges.sort();
        edges.dedup();

        let (mut open, mut waiting) = (Vec::new(), (0..entries.len()).peekable());
        let piece = |edge: u64| {
            open.extend(std::iter::from_fn(|| waiting.next_if(|&index| entries[index].0.start == edge)));
            while open.pop_if(|&mut index| entries[index].0.end <= edge).is_some() {}
            (edge, open.last().copied())
        };
        Self { pieces: edges.into_iter().map(piece).collect(), entries }
    }

    /// The innermost.
    pub fn get(&self, address: u64) -> Option<(Range<u64>, T)> {
        let piece = self.pieces.partition_point(|&(start, _)| start <= address).checked_sub(1)?;
        Some(self.entries[self.pieces[piece].1?].clone())
    }
}

pub fn holds_any(range: &Range<u64>, sorted: &[u64]) -> bool {
    sorted.get(sorted.partition_point(|&address| address < range.start)).is_some_and(|&next| next < range.end)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_innermost_range_wins_and_gaps_have_none() {
        let ranges = Ranges::new([(10..40, 'a'), (20..25, 'b'), (10..12, 'c'), (35..45, 'd'), (50..50, 'e')]);
        let found =
            [9, 10, 12, 20, 25, 35, 44, 45, 50].map(|address| ranges.get(address).map_or('-', |it| it.1));
        assert_eq!(String::from_iter(found), "-cabadd--");
    }
}
