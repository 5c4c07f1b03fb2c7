//! Values in the unit that suits their size.

/// `unit` is one of pprof's. A value of any other is shown as it is.
pub fn quantity(value: u64, unit: &str) -> String {
    const TIME: &[(f64, &str)] = &[(1e9, "s"), (1e6, "ms"), (1e3, "us"), (1.0, "ns")];
    const SIZE: &[(f64, &str)] = &[(1e9, "GB"), (1e6, "MB"), (1e3, "kB"), (1.0, "B")];
    let (scale, steps) = match unit {
        "nanoseconds" => (1.0, TIME),
        "microseconds" => (1e3, TIME),
        "milliseconds" => (1e6, TIME),
        "seconds" => (1e9, TIME),
        "bytes" => (1.0, SIZE),
        _ => return value.to_string(),
    };
    let value = value as f64 * scale;
    match steps.iter().find(|(size, _)| value >= *size) {
        None => "0".into(),
        Some((1.0, name)) => format!("{value} {name}"),
        Some((size, name)) => format!("{:.2} {name}", value / size),
    }
}

pub fn percent(part: u64, total: u64) -> String {
    format!("{:.1}%", 100.0 * part as f64 / total.max(1) as f64)
}

/// Such as `1 sample` or `2 samples`.
pub fn counted(count: u64, one: &str, many: &str) -> String {
    format!("{count} {}", if count == 1 { one } else { many })
}
