//! The functions that a trace has entered.

use crate::profile::Function;
use crate::symbols::Outline;
use foldhash::HashMap;

pub type FunctionId = u32;

/// What a call of it says of the stack.
#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    Plain,
    /// `setjmp`: control may come back to its return address.
    Saves,
    /// It leaves by a jump into one of its callers.
    Unwinds,
    /// The same, but its own caller has finished.
    GoesOnUnwinding,
    /// Its system call starts another program.
    Execs,
}

pub struct Entry {
    pub function: Function,
    pub role: Role,
    /// The function that it is the cold part of, or else itself.
    pub whole: FunctionId,
}

pub struct Functions {
    list: Vec<Entry>,
    /// By the index of the file, and that of the symbol in it.
    ids: HashMap<(u32, u32), FunctionId>,
}

impl Functions {
    /// Where there is no code to be had.
    pub const UNKNOWN: FunctionId = 0;

    pub(super) fn new() -> Self {
        let function = Function { name: "[unknown]".into(), ..Function::default() };
        let list = vec![Entry { function, role: Role::Plain, whole: Self::UNKNOWN }];
        Self { list, ids: HashMap::default() }
    }

    pub(super) fn id(&mut self, file: u32, outline: &Outline, symbol: u32) -> FunctionId {
        if let Some(&id) = self.ids.get(&(file, symbol)) {
            return id;
        }
        let whole = outline.whole_of(symbol).map(|whole| self.id(file, outline, whole));
        let (id, function) = (self.list.len() as FunctionId, outline.function(symbol));
        self.list.push(Entry { role: role_of(&function.symbol), function, whole: whole.unwrap_or(id) });
        self.ids.insert((file, symbol), id);
        id
    }

    pub fn get(&self, id: FunctionId) -> &Entry {
        &self.list[id as usize]
    }

    pub fn iter(&self) -> impl ExactSizeIterator<Item = &Function> {
        self.list.iter().map(|entry| &entry.function)
    }
}

fn role_of(symbol: &str) -> Role {
    match symbol
        .trim_start_matches('_')
        .trim_start_matches("GI_")
        .trim_start_matches('_')
        .trim_end_matches("@plt")
    {
        "setjmp" | "sigsetjmp" => Role::Saves,
        "execve" | "execveat" | "fexecve" => Role::Execs,
        "Unwind_Resume" => Role::GoesOnUnwinding,
        "Unwind_RaiseException" | "Unwind_ForcedUnwind" | "cxa_throw" | "cxa_rethrow" => Role::Unwinds,
        name if name.contains("longjmp") => Role::Unwinds,
        _ => Role::Plain,
    }
}
