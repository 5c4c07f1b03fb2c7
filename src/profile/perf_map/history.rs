//! Replays a perf map, to find what an address was called when the map had a certain length.

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::ops::Range;
use std::rc::Rc;

/// A line of the map.
pub struct Listing {
    pub addresses: Range<u64>,
    pub name: String,
    /// The length of the map with this line.
    pub written_at: u64,
}

#[derive(Clone, Copy)]
pub struct Question {
    pub length: u64,
    pub address: u64,
}

/// The latest name of each address that is asked about. A key is where a run of addresses with one name begins.
struct Present(BTreeMap<u64, Option<Rc<str>>>);

impl Present {
    fn get(&self, address: u64) -> Option<Rc<str>> {
        self.0.range(..=address).next_back()?.1.clone()
    }

    fn set(&mut self, addresses: Range<u64>, name: Rc<str>) {
        self.0.insert(addresses.end, self.get(addresses.end));
        self.0.extract_if(addresses.clone(), |_, _| true).for_each(drop);
        self.0.insert(addresses.start, Some(name));
    }
}

/// The last line for the address within that length gives the name. If there is none, the JIT listed its
/// code late, and the map does not say which of the later lines held: the first and the last are both named.
pub fn answer(
    questions: &[Question],
    listings: impl Iterator<Item = io::Result<Listing>>,
) -> io::Result<Vec<Option<Rc<str>>>> {
    let asked: BTreeSet<u64> = questions.iter().map(|question| question.address).collect();
    let mut in_order: Vec<usize> = (0..questions.len()).collect();
    in_order.sort_by_key(|&index| questions[index].length);
    let mut in_order = in_order.into_iter().peekable();

    let (mut present, mut unlisted) = (Present(BTreeMap::new()), asked.clone());
    let mut first_names = BTreeMap::new();
    let mut names = vec![None; questions.len()];
    for listing in listings {
        let Listing { addresses, name, written_at } = listing?;
        let mut hits = asked.range(addresses.clone());
        let Some(&first) = hits.next() else { continue };
        while let Some(index) = in_order.next_if(|&index| questions[index].length < written_at) {
            names[index] = present.get(questions[index].address);
        }
        let name = Rc::<str>::from(name);
        first_names.extend(unlisted.extract_if(addresses, |_| true).map(|address| (address, name.clone())));
        present.set(first..hits.next_back().unwrap_or(&first) + 1, name);
    }
    in_order.for_each(|index| names[index] = present.get(questions[index].address));

    let mut joined = BTreeMap::new();
    let mut listed_late = |address| {
        let (first, last) = (first_names.get(&address)?, present.get(address)?);
        let join = |(first, last): &(_, Rc<str>)| Rc::from(format!("{first} or {last}"));
        Some(if *first == last {
            last
        } else {
            Rc::clone(joined.entry((first, last)).or_insert_with_key(join))
        })
    };
    let name =
        |(name, question): (Option<Rc<str>>, &Question)| name.or_else(|| listed_late(question.address));
    Ok(names.into_iter().zip(questions).map(name).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_address_gets_the_name_that_it_had() {
        let lines = [(0..100, "wide"), (40..60, "inner"), (200..210, "late"), (50..205, "last")];
        let listings = lines.into_iter().zip(1..).map(|((addresses, name), line)| {
            Ok(Listing { addresses, name: name.into(), written_at: 10 * line })
        });
        let cases = [
            (10, 45, Some("wide")),
            (19, 45, Some("wide")),
            (20, 45, Some("inner")),
            (20, 60, Some("wide")),
            (40, 45, Some("inner")),
            (40, 50, Some("last")),
            (40, 39, Some("wide")),
            (20, 205, Some("late")),
            (20, 200, Some("late or last")),
            (40, 210, None),
        ];
        let questions = cases.map(|(length, address, _)| Question { length, address });
        assert_eq!(answer(&questions, listings).unwrap(), cases.map(|(.., name)| name.map(Rc::from)));
    }
}
