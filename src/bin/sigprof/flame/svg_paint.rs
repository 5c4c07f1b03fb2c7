//! The colours of the picture, as `#rrggbb`, which every viewer understands.

pub const NEUTRAL: &str = "#e2e2e6";

/// A warm colour that is the same for a name in every graph.
pub fn of_name(name: &str) -> String {
    // FNV-1a.
    let hash = name
        .bytes()
        .take(256)
        .fold(0x811c_9dc5_u32, |hash, byte| (hash ^ u32::from(byte)).wrapping_mul(0x0100_0193));
    blend([246, 146, 104], [250, 214, 112], f64::from(hash % 32) / 31.0)
}

/// Full red for what is new, and full blue for what is gone.
pub fn of_change(before: u64, after: u64) -> String {
    let strength = before.abs_diff(after) as f64 / before.max(after).max(1) as f64;
    blend([226, 226, 230], if after > before { [244, 96, 88] } else { [84, 148, 244] }, strength)
}

fn blend(from: [u8; 3], to: [u8; 3], part: f64) -> String {
    let channel = |index: usize| f64::from(from[index]) * (1.0 - part) + f64::from(to[index]) * part;
    let [red, green, blue] = [0, 1, 2].map(|index| channel(index).round() as u8);
    format!("#{red:02x}{green:02x}{blue:02x}")
}
