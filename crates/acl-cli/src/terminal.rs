//! Showing text that came from a file, so that it cannot steer the terminal.

use std::fmt::Display;

use serde_json::Value;

/// The text with its control characters written as escapes, such as `\n` and `\u{1b}`.
pub fn printable(text: impl Display) -> String {
    escaped(&text.to_string(), &[])
}

/// The same, but line breaks and tabs stay as they are.
pub fn printable_lines(text: &str) -> String {
    escaped(text, &['\n', '\t'])
}

/// Indented JSON, which leaves no such character as it is either. A parser gets the same text.
pub fn printable_json(value: &Value) -> String {
    // The line breaks that are left are those of the layout, and the others lie within strings.
    let escape = |c: char| match c != '\n' && steers(c) {
        true => format!("\\u{:04x}", u32::from(c)),
        false => c.into(),
    };
    format!("{value:#}").chars().map(escape).collect()
}

fn escaped(text: &str, kept: &[char]) -> String {
    let mut shown = String::new();
    for c in text.chars() {
        if steers(c) && !kept.contains(&c) {
            shown.extend(c.escape_default());
        } else {
            shown.push(c);
        }
    }
    shown
}

/// Whether it is a control character, or breaks or reorders a line.
fn steers(c: char) -> bool {
    c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// An error's message and those of its causes, down to the first of acl's, which is complete.
pub fn with_causes(error: &anyhow::Error) -> String {
    let count = error.chain().position(|cause| cause.is::<acl_core::Error>());
    let causes = error.chain().take(count.map_or(usize::MAX, |at| at + 1));
    Vec::from_iter(causes.map(|cause| cause.to_string())).join(": ")
}
