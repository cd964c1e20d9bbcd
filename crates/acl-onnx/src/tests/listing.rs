//! The manual's list of operators, which is made from the importer's tables.

use std::collections::BTreeMap;
use std::path::Path;

use crate::import::structured;
use crate::operators;

/// What stands before the generated part of the page.
const MARK: &str = "<!-- `ACL_UPDATE_DOCS=1 cargo test -p acl-onnx listing` writes the rest. -->\n";

fn listing() -> String {
    let mut domains = BTreeMap::<_, Vec<_>>::new();
    for [domain, name] in operators::names().chain(structured::names()) {
        domains.entry(domain).or_default().push(name);
    }
    let section = |(domain, mut names): (&str, Vec<&str>)| {
        names.sort_by_key(|name| name.to_lowercase());
        assert!(names.windows(2).all(|pair| pair[0] != pair[1]), "{domain} has a name twice");
        format!("\n## `{domain}` ({})\n\n{}.\n", names.len(), names.join(", "))
    };
    domains.into_iter().map(section).collect()
}

#[test]
fn the_manual_lists_the_operators_that_load() -> std::io::Result<()> {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../docs/onnx-operators.md");
    let page = std::fs::read_to_string(&path)?.replace('\r', "");
    let (prose, listed) = page.split_once(MARK).expect("the page has its mark");
    match std::env::var_os("ACL_UPDATE_DOCS") {
        Some(_) => std::fs::write(path, [prose, MARK, &listing()].concat())?,
        None => assert_eq!(listed, listing(), "{MARK}"),
    }
    Ok(())
}
