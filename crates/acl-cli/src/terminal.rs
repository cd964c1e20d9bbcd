//! Showing text that came from a file, so that it cannot steer the terminal.

use std::fmt::Display;

/// The text with its control characters written as escapes, such as `\n` and `\u{1b}`.
pub fn printable(text: impl Display) -> String {
    escaped(&text.to_string(), &[])
}

/// The same, but line breaks and tabs stay as they are.
pub fn printable_lines(text: &str) -> String {
    escaped(text, &['\n', '\t'])
}

fn escaped(text: &str, kept: &[char]) -> String {
    let mut shown = String::new();
    for c in text.chars() {
        let breaks_or_reorders = matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
        if c.is_control() && !kept.contains(&c) || breaks_or_reorders {
            shown.extend(c.escape_default());
        } else {
            shown.push(c);
        }
    }
    shown
}
