//! Finding the multiply-add loops in `llvm-objdump`'s listing of aarch64 code.

/// A loop with no branch but the one that closes it, as instructions.
#[derive(Debug, PartialEq)]
pub struct InnerLoop(Vec<String>);

impl InnerLoop {
    /// The loops of the functions whose demangled name contains `wanted`.
    pub fn find(listing: &str, wanted: &str) -> Vec<Self> {
        let (mut loops, mut inside) = (Vec::new(), false);
        // The instructions since the last branch.
        let mut run: Vec<(u64, &str)> = Vec::new();
        for line in listing.lines() {
            if let Some((_, name)) = line.strip_suffix(">:").and_then(|line| line.split_once('<')) {
                inside = name.contains(wanted);
                run.clear();
            } else if inside && let Some((address, instruction)) = parse(line) {
                if !is_branch(instruction) {
                    run.push((address, instruction));
                    continue;
                }
                let (branch, target) = instruction.rsplit_once("0x").unwrap_or_default();
                let target = u64::from_str_radix(target, 16).ok();
                if let Some(start) = run.iter().position(|&(address, _)| Some(address) == target) {
                    let body = run[start..].iter().map(|&(_, line)| line.to_owned());
                    loops.push(Self(body.chain([format!("{branch}start")]).collect()));
                }
                run.clear();
            }
        }
        loops
    }

    /// The instructions in one trip that have this mnemonic, and this size of lane last.
    pub fn count(&self, mnemonic: &str, lane: char) -> usize {
        let last_lane =
            |line: &str| line.rsplit('.').next()?.chars().find(char::is_ascii_alphabetic);
        let matches = |line: &&String| line.starts_with(mnemonic) && last_lane(line) == Some(lane);
        self.0.iter().filter(matches).count()
    }

    /// Instructions that store, or that use the stack. A microkernel's loop has neither unless it spills.
    pub fn spills(&self) -> usize {
        let spills = |line: &&String| line.starts_with("st") || line.contains("[sp");
        self.0.iter().filter(spills).count()
    }

    /// The loop as an assembler's input.
    pub fn source(&self) -> String {
        format!("start:\n{}\n", self.0.join("\n"))
    }
}

/// An instruction's address and its text, without the comment or the symbol that may follow.
fn parse(line: &str) -> Option<(u64, &str)> {
    let (address, rest) = line.split_once(':')?;
    let instruction = rest.split("//").next()?.split('<').next()?;
    Some((u64::from_str_radix(address.trim(), 16).ok()?, instruction.trim()))
}

fn is_branch(instruction: &str) -> bool {
    let mnemonic = instruction.split(['\t', ' ', '.']).next().unwrap_or_default();
    ["b", "bl", "blr", "br", "cbnz", "cbz", "ret", "tbnz", "tbz"].contains(&mnemonic)
}

#[cfg(test)]
mod tests {
    use super::*;

    const LISTING: &str = "
0000000000000100 <other>:
     100: \tfmla\tv0.4s, v1.4s, v2.s[0]
     104: \tb.ne\t0x100 <other>

0000000000000200 <kernel>:
     200: \tmov\tx1, #0x0 // =0
     204: \tldr\tq1, [sp, #0x10]
     208: \tfmla\tv0.4s, v1.4s, v2.s[1]
     20c: \tfmla\tv0.8h, v1.8h, v2.8h
     210: \tcbnz\tx1, 0x204 <kernel+0x4>
     214: \tb.lo\t0x200 <kernel>
";

    #[test]
    fn only_the_innermost_loop_of_the_wanted_function_is_found() {
        let [found] = &InnerLoop::find(LISTING, "kernel")[..] else { panic!() };
        assert_eq!((found.0.len(), found.count("fmla", 's'), found.spills()), (4, 1, 1));
        assert!(found.source().starts_with("start:\nldr"));
        assert!(found.source().ends_with("cbnz\tx1, start\n"));
    }
}
