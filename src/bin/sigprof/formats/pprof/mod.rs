//! Reads pprof's profile.proto. `profile::pprof` writes it.

mod decode;
mod ids;
mod messages;
mod moments;
mod resolve;
mod tail;
mod values;
mod wire;

pub use decode::is_start;

use super::source::Source;
use crate::aggregate::Pick;
use crate::profile::Profile;
use anyhow::Result;

/// Begins a comment that gives the reason why the library could not write some samples.
pub const UNWRITTEN_COMMENT: &str = "unwritten=";

pub fn read(source: &mut Source) -> Result<Profile> {
    let profile = resolve::resolve(decode::decode(source)?, source)?;
    // A lone type gains its number of samples now, before a sum joins the records that it is estimated from.
    if profile.types.list.len() == 1 { profile.pick(Pick::Default) } else { Ok(profile) }
}
