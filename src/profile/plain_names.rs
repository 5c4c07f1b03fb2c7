//! Spells sample types and label keys as Parca and Pyroscope need them.
//!
//! Both make them part of a query, so they refuse `page-faults`, and cannot look up `sched:sched_switch`.

use std::collections::{BTreeSet, HashMap, HashSet};

/// A sample type or a unit, in ASCII letters, digits and underscores.
pub fn of_type(name: &str) -> String {
    name.replace(|character: char| !character.is_ascii_alphanumeric(), "_")
}

/// A label's key may have dots too, but cannot be empty or begin with a digit.
pub fn of_key(key: &str) -> String {
    let plain = key.replace(|character: char| !character.is_ascii_alphanumeric() && character != '.', "_");
    if plain.starts_with(|first: char| !first.is_ascii_digit()) { plain } else { format!("_{plain}") }
}

/// The spelling of each name that needs another. One that is taken gets a number, so that different names stay apart.
pub fn respelled<'a>(
    names: impl Iterator<Item = &'a str>,
    spell: fn(&str) -> String,
) -> HashMap<&'a str, String> {
    let mut distinct = BTreeSet::new();
    names.for_each(|name| _ = distinct.insert(name));
    let (mut given, mut number) = (HashSet::new(), 1);
    let respell = |&name: &&'a str| {
        let plain = Some(spell(name)).filter(|plain| plain != name)?;
        let mut spelling = plain.clone();
        while distinct.contains(&*spelling) || !given.insert(spelling.clone()) {
            number += 1;
            spelling = format!("{plain}_{number}");
        }
        Some((name, spelling))
    };
    distinct.iter().filter_map(respell).collect()
}
