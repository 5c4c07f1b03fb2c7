use super::*;

fn parse(text: &str) -> Result<Options, Error> {
    let options = Options::parse(text.as_bytes())?;
    options.period_ns()?;
    options.checked_depth()?;
    options.checked_schedule()?;
    options.pattern()?;
    Ok(options)
}

fn file(name: &str) -> Option<FileName> {
    Some(FileName::Template(name.into()))
}

#[test]
fn spelling_does_not_matter() {
    let expected = Options {
        file: file("a b.prof"),
        interval: Some(Interval::Nanoseconds(1_000_000)),
        engine: Engine::Timer,
        depth: 64,
        ..Options::default()
    };
    for text in [
        "file=a b.prof,freq=1000,engine=timer,depth=64,event=cpu",
        "a b.prof,interval=1ms,engine=timer,depth=64",
        "  FILE = a b.prof , Freq = 1 kHz,,ENGINE=Timer,\tdepth=64, \r\n",
        "\u{feff}a b.prof,\u{a0}interval=1000\u{b5}s,depth=1,depth=64,engine=timer,",
        "a b.prof,interval=0.001s,engine=timer,depth=64",
    ] {
        assert_eq!(parse(text), Ok(expected.clone()), "{text}");
    }
    assert_eq!(parse(" "), Ok(Options::default()));
}

#[test]
fn a_backslash_escapes_only_commas_and_itself() {
    assert_eq!(parse(r"a\,b\c\\,freq=5").unwrap().file, file(r"a,b\c\"));
    assert_eq!(parse("file=a=b").unwrap().file, file("a=b"));
}

#[test]
fn errors_name_the_cause() {
    let long = "a".repeat(20_000);
    for (text, words) in [
        ("frequency=10", "did you mean 'freq'"),
        ("fiel=x", "did you mean 'file'"),
        ("freq=fast", "freq cannot be 'fast'"),
        ("freq=-1", "freq cannot be '-1'"),
        ("freq=0", "out of range"),
        ("freq=1000000", "out of range"),
        ("freq=1,000", "'000' has no value"),
        ("interval=10", "with its unit"),
        ("freq=10,interval=1ms", "only one"),
        ("depth=0", "out of range"),
        ("engine=turbo", "auto, perf, timer or thread"),
        ("space=ker\nnel", r"'ker\nnel'"),
        ("arg=7", "from 1 to 6"),
        ("delay=soon", "such as 30s"),
        ("duration=0", "duration is 0"),
        ("duration=99999h", "up to a year"),
        ("keep=3", "add rotate"),
        ("rotate=1s,keep=0", "1 to 100000"),
        ("rotate=1ms", "too short"),
        ("a-%%n.prof,rotate=1s", "put %n or %t"),
        ("a-%t.prof,rotate=0.5", "whole seconds"),
        (":memory:,rotate=1", "windows are files"),
        ("listen=0", "from 1 to 65535"),
        ("listen=127.0.0.1:70000", "from 1 to 65535"),
        ("listen=::1:6060", "[::1]:6060"),
        ("listen=http://localhost:6060", "such as 6060"),
        ("listen=unix:", "a path"),
        ("listen=unix:@abstract", "a path"),
        ("token_file=secret", "add listen"),
        ("file=", "empty"),
        ("file=%x", "unknown % field"),
        (&long, "the limit is 16384"),
        (&long[..5000], "the limit is 4032"),
    ] {
        let message = parse(text).unwrap_err().to_string();
        assert!(message.contains(words), "{text}: {message}");
    }
}

#[test]
fn fields_are_expanded() {
    assert_eq!(parse("/a/%p-%n-%%p").unwrap().pattern().unwrap().bytes, b"/a/\0-0-%p");
    assert_eq!(file_name::utc_time(1_709_251_199).as_bytes(), b"20240229-235959");
    assert_eq!(file_name::utc_time(1_735_689_600).as_bytes(), b"20250101-000000");
}

#[test]
fn only_loopback_and_unix_sockets_are_local() {
    for (text, shown, is_local) in [
        ("6060", "127.0.0.1:6060", true),
        (":6060", "127.0.0.1:6060", true),
        ("LocalHost:6060", "127.0.0.1:6060", true),
        ("[::1]:6060", "[::1]:6060", true),
        ("unix:A b.sock", "unix:'A b.sock'", true),
        ("/run/a.sock", "unix:'/run/a.sock'", true),
        ("0.0.0.0:6060", "0.0.0.0:6060", false),
        ("[::]:6060", "[::]:6060", false),
        ("localhost.example:6060", "localhost.example:6060", false),
    ] {
        let address = parse(&format!("listen={text}")).unwrap().listen.unwrap();
        assert_eq!((&*address.to_string(), address.is_local()), (shown, is_local));
    }
}

#[test]
fn the_heap_and_locks_as_users_type_them() {
    let hooks = |text: &str| Options::parse(text.as_bytes()).map(|it| (it.heap, it.has_locks));
    for (text, interval) in [
        ("ON", 512 << 10),
        ("1", 1),
        ("64k", 64 << 10),
        (" 1.5 MiB", 3 << 19),
        ("2KB", 2048),
        ("1g", 1 << 30),
    ] {
        assert_eq!(hooks(&format!("heap={text}")), Ok((Some(interval), false)));
    }
    assert_eq!(hooks("heap=on,locks=1,heap=off"), Ok((None, true)));
    for text in ["heap=", "heap=-1", "heap=0.5", "heap=2g", "heap=10ms", "locks=2"] {
        assert!(hooks(text).unwrap_err().to_string().contains("give on"), "{text}");
    }
}
