//! Numbers as the page shows them. All in integers, because formatting a float would add 20 kB to the wasm.

use super::text::{Texts, fill};

pub fn seconds(ms: u64, texts: &Texts) -> String {
    let number = if ms < 1000 { format!("0.{:02}", ms / 10) } else { format!("{}.{}", ms / 1000, ms % 1000 / 100) };
    fill(texts.seconds, &[&number])
}

/// To the cent, or to three significant digits where that is finer.
pub fn dollars(usd: f64) -> String {
    let millionths = (usd * 1e6).round() as u64;
    if millionths == 0 && usd > 0.0 {
        return "<$0.000001".into();
    }
    let step = 10u64.pow(millionths.checked_ilog10().unwrap_or(0).saturating_sub(2).min(4));
    let rounded = millionths.saturating_add(step / 2) / step * step;
    format!("${}.{:0<2}", rounded / 1_000_000, format!("{:06}", rounded % 1_000_000).trim_end_matches('0'))
}

/// As vendors name them: 131,072 and 128,000 are both 128K.
pub fn context_size(tokens: u64) -> String {
    let thousands = tokens / if tokens.is_multiple_of(1024) && !tokens.is_multiple_of(1000) { 1024 } else { 1000 };
    match thousands {
        0 => tokens.to_string(),
        1..1000 => format!("{thousands}K"),
        _ => format!("{}M", thousands / 1000),
    }
}

pub fn file_size(bytes: u64) -> String {
    match bytes / 1_000_000 {
        0 => format!("{} kB", bytes.div_ceil(1000)),
        megabytes @ ..1000 => format!("{megabytes} MB"),
        megabytes => format!("{}.{} GB", megabytes / 1000, megabytes % 1000 / 100),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn small_sums_keep_their_digits() {
        let shown = [0.0, 1e-8, 0.000_123_4, 0.075, 0.9996, 3.0, 1234.567].map(dollars);
        assert_eq!(shown, ["$0.00", "<$0.000001", "$0.000123", "$0.075", "$1.00", "$3.00", "$1234.57"]);
    }

    #[test]
    fn sizes_are_rounded_as_people_say_them() {
        let shown = [512, 8192, 128_000, 131_072, 200_000, 1_048_576].map(context_size);
        assert_eq!(shown, ["512", "8K", "128K", "128K", "200K", "1M"]);
        assert_eq!([12, 271_169_733, 3_424_887_180].map(file_size), ["1 kB", "271 MB", "3.4 GB"]);
    }
}
