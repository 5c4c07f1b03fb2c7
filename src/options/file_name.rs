//! From the name that a user gave to the absolute pattern that the sampler takes.

use crate::base::format::{Format, PID_MARK};
use crate::base::os::clock::{Clock, NANOS_PER_SECOND};
use crate::base::text::Text;
use crate::error::{Error, Quoted};
use std::ffi::{CStr, c_char};
use std::os::unix::ffi::OsStringExt;

/// Leaves room for the process id and a number.
const MAX_PATH_BYTES: usize = libc::PATH_MAX as usize - 64;

/// In a pattern, these stand for a window's number and time.
pub const NUMBER_MARK: u8 = 1;
pub const TIME_MARK: u8 = 2;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum FileName {
    /// With `%p`, `%e`, `%t`, `%n` and `%%`.
    Template(Vec<u8>),
    /// As it is, but for any `PID_MARK`.
    Literal(Vec<u8>),
    /// No file at all.
    Memory,
}

/// An absolute path in which only marks are still open.
#[derive(Clone)]
pub struct Pattern {
    pub bytes: Vec<u8>,
    /// The length of the working directory in front of a relative name.
    pub prefix_length: usize,
}

impl FileName {
    pub fn of_users(name: &[u8]) -> Self {
        if name == b":memory:" { Self::Memory } else { Self::Template(name.into()) }
    }

    pub fn as_bytes(&self) -> &[u8] {
        match self {
            Self::Template(name) | Self::Literal(name) => name,
            Self::Memory => b":memory:",
        }
    }

    pub(super) fn has_field(&self, letter: u8) -> bool {
        let mut bytes = self.as_bytes().iter();
        std::iter::from_fn(|| bytes.find(|&&byte| byte == b'%').and_then(|_| bytes.next()))
            .any(|&field| field == letter)
    }

    pub fn format(&self) -> Format {
        match self {
            Self::Template(name) | Self::Literal(name) if name.ends_with(b".pb") => Format::Proto,
            Self::Template(name) | Self::Literal(name) if name.ends_with(b".pb.gz") => Format::GzipProto,
            Self::Memory => Format::GzipProto,
            _ => Format::Legacy,
        }
    }

    /// `folder` stands in for the working directory.
    pub(super) fn pattern(&self, has_windows: bool, folder: Option<&[u8]>) -> Result<Pattern, Error> {
        let name = match self {
            Self::Template(template) => expand(template, has_windows)?,
            Self::Memory => return Ok(Pattern { bytes: self.as_bytes().into(), prefix_length: 0 }),
            Self::Literal(name) => name.clone(),
        };
        if name.is_empty() {
            return Err(Error::invalid("the file name is empty; give one, such as cpu.prof"));
        }
        // The host may change directory later.
        let folder = if name.starts_with(b"/") { Some(&[][..]) } else { folder };
        let mut bytes = folder.map_or_else(working_directory, |folder| Ok(folder.into()))?;
        let prefix_length = bytes.len();
        if has_windows && bytes.iter().any(|byte| [NUMBER_MARK, TIME_MARK].contains(byte)) {
            return Err(Error::invalid(
                "the working directory has a control character; give the file an absolute path",
            ));
        }
        bytes.extend(name);
        if bytes.len() > MAX_PATH_BYTES {
            let message =
                format!("the file's path is {} bytes long; the limit is {MAX_PATH_BYTES}", bytes.len());
            return Err(Error::new(libc::ENAMETOOLONG, message));
        }
        Ok(Pattern { bytes, prefix_length })
    }
}

fn expand(template: &[u8], has_windows: bool) -> Result<Vec<u8>, Error> {
    let refuse = |problem: &str| Error::invalid(format!("the file name {} {problem}", Quoted(template)));
    let (mut name, mut bytes) = (Vec::new(), template.iter());
    while let Some(&byte) = bytes.next() {
        match byte {
            0 => return Err(refuse("holds a NUL byte; remove it")),
            NUMBER_MARK | TIME_MARK if has_windows => {
                return Err(refuse("holds a control character; remove it"));
            }
            b'%' => match bytes.next() {
                Some(b'p') => name.push(PID_MARK),
                Some(b'e') => name.extend(program_name()),
                Some(b't') if has_windows => name.push(TIME_MARK),
                Some(b'n') if has_windows => name.push(NUMBER_MARK),
                Some(b't') => name.extend(utc_time(Clock::REALTIME.now_ns() / NANOS_PER_SECOND).as_bytes()),
                Some(b'n') => name.push(b'0'),
                Some(b'%') => name.push(b'%'),
                _ => {
                    return Err(refuse(
                        "has an unknown % field; use %p, %e, %t or %n, and %% for the sign itself",
                    ));
                }
            },
            _ => name.push(byte),
        }
    }
    Ok(name)
}

fn working_directory() -> Result<Vec<u8>, Error> {
    let directory = std::env::current_dir().map_err(|error| {
        let message = format!("cannot find the working directory: {error}; give the file an absolute path");
        Error::new(error.raw_os_error().unwrap_or(libc::ENOENT), message)
    })?;
    Ok(directory.join("").into_os_string().into_vec())
}

pub fn program_name() -> Vec<u8> {
    unsafe extern "C" {
        static program_invocation_short_name: *const c_char;
    }
    // SAFETY: glibc points it at the last part of `argv[0]`, or at an empty string.
    let name = unsafe { CStr::from_ptr(program_invocation_short_name) }.to_bytes();
    // Servers write a title over their arguments.
    let is_plain = |byte: &u8| !byte.is_ascii_control() && !b" /".contains(byte);
    let name: Vec<u8> = name.iter().copied().take_while(is_plain).take(128).collect();
    if name.is_empty() { b"program".into() } else { name }
}

/// `20261225-053000`. libc's `gmtime` would load the host's time zone as a side effect.
pub fn utc_time(seconds: u64) -> Text<24> {
    let is_leap =
        |year: u64| year.is_multiple_of(4) && (!year.is_multiple_of(100) || year.is_multiple_of(400));
    let (mut year, mut month, mut day) = (1970, 1, seconds / 86_400);
    loop {
        let length = match month {
            2 => 28 + u64::from(is_leap(year)),
            4 | 6 | 9 | 11 => 30,
            _ => 31,
        };
        if day < length {
            break;
        }
        (year, month, day) = (year + month / 12, month % 12 + 1, day - length);
    }
    let (mut text, time) =
        (Text::new(), seconds / 3600 % 24 * 10_000 + seconds / 60 % 60 * 100 + seconds % 60);
    text.decimal(year * 10_000 + month * 100 + day + 1).push(b"-").padded_decimal(time, 6);
    text
}
