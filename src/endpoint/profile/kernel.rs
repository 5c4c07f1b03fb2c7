//! Names the kernel's code from kallsyms, which is read a line at a time and is only partly sorted.

use crate::profile::kallsyms::{MAX_FUNCTION_BYTES, symbol};
use std::io::BufRead;
use std::rc::Rc;

/// For each of these sorted addresses.
pub fn names(mut kallsyms: impl BufRead, sampled: &[u64]) -> Vec<Option<Rc<str>>> {
    // The last symbol between each address and the one before it.
    let mut nearest: Vec<(u64, Option<Rc<str>>)> = vec![(0, None); sampled.len()];
    let mut line = String::new();
    while kallsyms.read_line(&mut line).is_ok_and(|length| length != 0) {
        if let Some((start, name)) = symbol(&line)
            && let Some(slot) = nearest.get_mut(sampled.partition_point(|&address| address < start))
            && slot.0 < start
        {
            *slot = (start, name.map(Rc::from));
        }
        line.clear();
    }
    let mut last = (0, None);
    let name = |(slot, address): ((u64, _), &u64)| {
        if slot.0 != 0 {
            last = slot;
        }
        last.1.clone().filter(|_| address - last.0 < MAX_FUNCTION_BYTES)
    };
    nearest.into_iter().zip(sampled).map(name).collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn an_address_has_the_name_of_the_code_before_it() {
        let text = "900 t late\t[module]\n100 T first\n100 T alias\n200 T second\n300 D data\n0 T hidden\n";
        let names = super::names(text.as_bytes(), &[0xff, 0x100, 0x1ff, 0x210, 0x310, 0x910, 0x90_0000]);
        let names: Vec<&str> = names.iter().map(|name| name.as_deref().unwrap_or("-")).collect();
        assert_eq!(names, ["-", "first", "first", "second", "-", "late", "-"]);
    }
}
