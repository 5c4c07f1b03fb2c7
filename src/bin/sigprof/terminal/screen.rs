//! The whole terminal, for a view that is drawn again and again.

use nix::sys::signal::{SigSet, Signal, raise};
use nix::sys::termios::{LocalFlags, SetArg, SpecialCharacterIndices, Termios, tcgetattr, tcsetattr};
use std::io::{self, IsTerminal, Read, Write};
use std::thread;

/// The other screen, with no cursor and no wrapping, so that a line of wide characters keeps to its row.
const ENTER: &str = "\x1b[?1049h\x1b[?25l\x1b[?7l";
const LEAVE: &str = "\x1b[?7h\x1b[?25h\x1b[?1049l";
const USUAL_SIZE: (usize, usize) = (24, 80);

pub enum Input {
    Key(u8),
    Signal(Signal),
}

/// Dropping it leaves the terminal as it was.
pub struct Screen {
    /// None if stdin is no terminal.
    modes: Option<Termios>,
}

impl Screen {
    pub fn is_possible() -> bool {
        io::stdout().is_terminal() && std::env::var_os("TERM").is_none_or(|kind| kind != "dumb")
    }

    /// Call it before any other thread starts, or that one would take the signals.
    pub fn open(tell: impl Fn(Input) + Clone + Send + 'static) -> io::Result<Self> {
        use Signal::{SIGCONT, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGTSTP, SIGWINCH};
        let signals = SigSet::from_iter([SIGINT, SIGQUIT, SIGTERM, SIGHUP, SIGTSTP, SIGCONT, SIGWINCH]);
        signals.thread_block()?;
        let screen = Self { modes: tcgetattr(io::stdin()).ok() };
        screen.enter();
        if screen.modes.is_some() {
            let tell = tell.clone();
            thread::spawn(move || {
                io::stdin().lock().bytes().map_while(Result::ok).map(Input::Key).for_each(tell)
            });
        }
        thread::spawn(move || std::iter::from_fn(|| signals.wait().ok()).map(Input::Signal).for_each(tell));
        Ok(screen)
    }

    fn enter(&self) {
        if let Some(mut modes) = self.modes.clone() {
            modes.local_flags.remove(LocalFlags::ICANON | LocalFlags::ECHO);
            modes.control_chars[SpecialCharacterIndices::VMIN as usize] = 1;
            let _ = tcsetattr(io::stdin(), SetArg::TCSANOW, &modes);
        }
        let _ = put(ENTER);
    }

    fn leave(&self) {
        let _ = put(LEAVE);
        self.modes.as_ref().inspect(|modes| _ = tcsetattr(io::stdin(), SetArg::TCSANOW, modes));
    }

    /// Lets a signal stop or end the program as it would have, with the terminal as it was.
    pub fn give_way_to(&self, signal: Signal) -> io::Result<()> {
        self.leave();
        raise(signal)?;
        SigSet::from(signal).thread_unblock()?;
        SigSet::from(signal).thread_block()?;
        self.enter();
        Ok(())
    }

    /// Rows and columns.
    pub fn size(&self) -> (usize, usize) {
        let mut size = libc::winsize { ws_row: 0, ws_col: 0, ws_xpixel: 0, ws_ypixel: 0 };
        // SAFETY: the request fills such a struct.
        unsafe { libc::ioctl(libc::STDOUT_FILENO, libc::TIOCGWINSZ, &mut size) };
        if size.ws_row == 0 || size.ws_col == 0 {
            USUAL_SIZE
        } else {
            (size.ws_row.into(), size.ws_col.into())
        }
    }

    /// Shows what fits of the text, whose lines are printable.
    pub fn draw(&self, text: &str) -> io::Result<()> {
        let (rows, columns) = self.size();
        let row = |(number, line): (usize, &str)| {
            format!("\x1b[{number};1H\x1b[K{}", line.chars().take(columns).collect::<String>())
        };
        put(&(1..=rows).zip(text.lines().chain(std::iter::repeat(""))).map(row).collect::<String>())
    }
}

impl Drop for Screen {
    fn drop(&mut self) {
        self.leave();
    }
}

fn put(text: &str) -> io::Result<()> {
    let mut out = io::stdout().lock();
    out.write_all(text.as_bytes()).and_then(|()| out.flush())
}
