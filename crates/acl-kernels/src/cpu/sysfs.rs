//! What Linux says of each core under `/sys`.

use super::Caches;

/// Gives the text of a file, if it can be read.
pub(super) type ReadFile<'a> = &'a dyn Fn(&str) -> Option<String>;

#[cfg_attr(test, allow(dead_code, reason = "on some targets, only made-up files are read"))]
pub(super) fn read_file(path: &str) -> Option<String> {
    std::fs::read_to_string(path).ok()
}

/// The data caches of the core with this number, and the defaults for those that are not listed.
pub(super) fn caches(core: usize, read: ReadFile<'_>) -> Caches {
    Caches::from_levels((0..8).filter_map(|index| {
        let field =
            |name| read(&format!("/sys/devices/system/cpu/cpu{core}/cache/index{index}/{name}"));
        let kibibytes: u32 = field("size")?.trim().strip_suffix('K')?.parse().ok()?;
        let level = field("level")?.trim().parse().ok()?;
        (field("type")?.trim() != "Instruction").then_some((level, kibibytes as usize * 1024))
    }))
}
