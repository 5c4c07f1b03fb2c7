//! pprof's profile.proto.

mod decode;
#[allow(dead_code, reason = "shared with the library, which uses the rest")]
#[allow(clippy::duplicate_mod, reason = "it is private in `sampler`")]
#[path = "../../../../sampler/output/proto/fields.rs"]
mod fields;
mod ids;
mod messages;
mod moments;
mod resolve;
mod values;
mod wire;
mod write;

pub use decode::is_start;
pub use write::write;

use super::source::Source;
use crate::profile::Profile;
use anyhow::Result;

pub fn read(source: &mut Source) -> Result<Profile> {
    resolve::resolve(decode::decode(source)?, source)
}
