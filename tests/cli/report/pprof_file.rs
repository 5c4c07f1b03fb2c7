//! Makes up profile.proto files, with none of the program's code. The benchmark uses it too.

use std::collections::HashMap;

/// A function, its file and a line.
pub type Frame<'a> = (&'a str, &'a str, u64);
/// A process's or a thread's name and id.
pub type Task<'a> = (&'a str, u64);

#[derive(Default)]
struct Message(Vec<u8>);

impl Message {
    fn varint(&mut self, mut number: u64) {
        while number >= 0x80 {
            self.0.push(number as u8 | 0x80);
            number >>= 7;
        }
        self.0.push(number as u8);
    }

    fn of_numbers(fields: &[(u64, u64)]) -> Self {
        let mut message = Self::default();
        fields.iter().flat_map(|&(field, number)| [field << 3, number]).for_each(|word| message.varint(word));
        message
    }

    fn bytes(&mut self, field: u64, bytes: &[u8]) {
        self.varint(field << 3 | 2);
        self.varint(bytes.len() as u64);
        self.0.extend(bytes);
    }

    fn packed(&mut self, field: u64, numbers: &[u64]) {
        let mut list = Self::default();
        numbers.iter().for_each(|&number| list.varint(number));
        self.bytes(field, &list.0);
    }
}

#[derive(Default)]
pub struct PprofFile {
    profile: Message,
    strings: HashMap<String, u64>,
    functions: HashMap<(u64, u64), u64>,
    locations: u64,
}

impl PprofFile {
    pub fn new(metric: &str, unit: &str) -> Self {
        let mut file = Self::default();
        file.string("");
        for (field, name, unit) in [(1, "samples", "count"), (1, metric, unit), (11, metric, unit)] {
            let value_type = Message::of_numbers(&[(1, file.string(name)), (2, file.string(unit))]);
            file.profile.bytes(field, &value_type.0);
        }
        // It is marked as having names, so that no reader looks for the program.
        let mapping = [
            (1, 1),
            (2, 0x1000),
            (3, 1 << 32),
            (5, file.string("/made/up")),
            (7, 1),
            (8, 1),
            (9, 1),
            (10, 1),
        ];
        file.profile.bytes(3, &Message::of_numbers(&mapping).0);
        file
    }

    fn string(&mut self, text: &str) -> u64 {
        let next = self.strings.len() as u64;
        *self.strings.entry(text.into()).or_insert_with(|| {
            self.profile.bytes(6, text.as_bytes());
            next
        })
    }

    fn function(&mut self, name: &str, file: &str) -> u64 {
        let (name, file, next) = (self.string(name), self.string(file), self.functions.len() as u64 + 1);
        *self.functions.entry((name, file)).or_insert_with(|| {
            self.profile.bytes(5, &Message::of_numbers(&[(1, next), (2, name), (4, file)]).0);
            next
        })
    }

    /// `frames` starts with the innermost. Returns the new location's id.
    pub fn location(&mut self, frames: &[Frame]) -> u64 {
        self.locations += 1;
        let mut location =
            Message::of_numbers(&[(1, self.locations), (2, 1), (3, 0x1000 + 16 * self.locations)]);
        for &(name, file, line) in frames {
            location.bytes(4, &Message::of_numbers(&[(1, self.function(name, file)), (2, line)]).0);
        }
        self.profile.bytes(4, &location.0);
        self.locations
    }

    /// `stack` starts at the leaf, and `tasks` with the process.
    pub fn sample(&mut self, stack: &[u64], count: u64, value: u64, tasks: &[Task]) {
        let mut sample = Message::default();
        sample.packed(1, stack);
        sample.packed(2, &[count, value]);
        for (&(name, id), [name_key, id_key]) in tasks.iter().zip([["process", "pid"], ["thread", "tid"]]) {
            sample.bytes(3, &Message::of_numbers(&[(1, self.string(name_key)), (2, self.string(name))]).0);
            sample.bytes(3, &Message::of_numbers(&[(1, self.string(id_key)), (3, id)]).0);
        }
        self.profile.bytes(2, &sample.0);
    }

    pub fn save(&self, path: &std::path::Path) {
        std::fs::write(path, &self.profile.0).unwrap();
    }
}
