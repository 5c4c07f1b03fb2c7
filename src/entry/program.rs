//! What the program starts and stops by its own calls: a profile, an endpoint, or both.

use super::environment::token;
use super::setup;
use crate::endpoint::{self, Owner};
use crate::error::Error;
use crate::options::Options;
use crate::session::{self, Failure, StartOptions, control};

/// The numbers of what one call began. 0 stands for none.
#[derive(Clone, Copy, Debug)]
pub struct Started {
    pub profile: u32,
    endpoint: u32,
}

pub fn start(options: &Options) -> Result<Started, Error> {
    setup::prepare_for(options, false)?;
    if options.listen.is_none() {
        return Ok(Started { profile: session::start(options, StartOptions::PLAIN)?, endpoint: 0 });
    }
    let has_profile = options.wants_profile();
    // It comes first, because it can be undone without a trace.
    let owner = Owner { latest_profile: control::latest() + u32::from(has_profile), has_profile };
    let endpoint = endpoint::open(options, token(), Some(owner))?;
    let profile = if has_profile { session::start(options, StartOptions::PLAIN) } else { Ok(0) };
    Ok(Started { profile: profile.inspect_err(|_| endpoint::close(endpoint))?, endpoint })
}

pub fn stop(started: Started) -> Result<(), Failure> {
    if started.endpoint != 0 {
        endpoint::close(started.endpoint);
    }
    if started.profile == 0 { Ok(()) } else { control::stop(Some(started.profile)) }
}

/// Undoes the last start that is still in effect. The variable's endpoint stays.
pub fn stop_latest() -> Result<(), Failure> {
    let Some((endpoint, owner)) = endpoint::of_program() else { return control::stop(None) };
    if control::latest() == owner.latest_profile {
        let profile = if owner.has_profile { owner.latest_profile } else { 0 };
        return stop(Started { profile, endpoint });
    }
    match control::stop(None) {
        Err(Failure::NotRunning) => stop(Started { profile: 0, endpoint }),
        outcome => outcome,
    }
}
