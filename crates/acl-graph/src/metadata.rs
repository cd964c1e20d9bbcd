//! What a model says about itself.

use std::collections::BTreeMap;

/// The descriptions that come with a model. They have no effect on its results, and those that a
/// file leaves out are empty.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Metadata {
    /// The name of its graph.
    pub name: String,
    /// What it is for.
    pub description: String,
    /// Whose it is, usually as a reversed domain name.
    pub domain: String,
    /// Its own version.
    pub version: i64,
    /// The tool that wrote it.
    pub producer: String,
    /// The version of that tool.
    pub producer_version: String,
    /// Anything else, such as labels or a sample rate.
    pub properties: BTreeMap<String, String>,
}
