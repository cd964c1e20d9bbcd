//! Assembly text.

use std::fmt;

/// Lines of assembly. They print with instructions indented, and labels and directives not.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Listing(pub Vec<String>);

impl Listing {
    /// Appends statements, which semicolons or line breaks separate. `@name` stands for the
    /// template's operand `{name}`, and `<list>` for a list of registers in braces.
    pub fn push(&mut self, statements: &str) {
        let statements = statements.split([';', '\n']).map(str::trim);
        self.0.extend(statements.filter(|line| !line.is_empty()).map(as_template));
    }

    /// Forgets every macro so far, since several routines may be assembled together.
    pub fn purge_macros(&mut self) {
        let names =
            self.0.iter().filter_map(|line| line.strip_prefix(".macro ")?.split(' ').next());
        let purges = Vec::from_iter(names.map(|name| format!(".purgem {name}")));
        self.0.extend(purges);
    }
}

fn as_template(line: &str) -> String {
    let line = line.replace('<', "{{").replace('>', "}}");
    let mut pieces = line.split('@');
    let start = pieces.next().unwrap_or_default().to_owned();
    pieces.fold(start, |text, piece| {
        let end = piece.find(|c: char| !c.is_alphanumeric() && c != '_').unwrap_or(piece.len());
        format!("{text}{{{}}}{}", &piece[..end], &piece[end..])
    })
}

impl fmt::Display for Listing {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().try_for_each(|line| {
            let flush = line.starts_with('.') || line.ends_with(':');
            writeln!(f, "{}{line}", if flush { "" } else { "    " })
        })
    }
}

/// `emit!(out, "add x{n}, x{n}, #1; b 1b")` formats statements and pushes them.
macro_rules! emit {
    ($out:expr, $($format:tt)+) => {
        $out.push(&format!($($format)+))
    };
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn statements_become_lines_of_a_template() {
        let mut out = Listing::default();
        emit!(out, "1:; ldr x{}, [x0, #@b_stride + 8]\n zero <za>", 3);
        assert_eq!(out.to_string(), "1:\n    ldr x3, [x0, #{b_stride} + 8]\n    zero {{za}}\n");
    }
}
