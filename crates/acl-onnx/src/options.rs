//! The choices that a user makes when loading.

use std::borrow::Cow;
use std::collections::HashMap;
use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use acl_core::Result;
use acl_graph::Operator;

use crate::NodeInfo;
use crate::import::canonical_domain;
use crate::tensors::memory_key;

pub(crate) type Factory<'a> = dyn Fn(&NodeInfo<'_>) -> Result<Arc<dyn Operator>> + Send + Sync + 'a;

/// How a model is loaded, by [`load_with`](crate::load_with) or
/// [`from_bytes_with`](crate::from_bytes_with).
#[derive(Clone, Default)]
#[must_use]
#[non_exhaustive]
pub struct LoadOptions<'a> {
    /// By domain, and then by name.
    factories: HashMap<String, HashMap<String, Arc<Factory<'a>>>>,
    pub(crate) external_data: HashMap<PathBuf, Cow<'a, [u8]>>,
}

impl<'a> LoadOptions<'a> {
    /// Has `factory` make the operator for each node of this domain and name. It goes before acl's
    /// own operator, and before a function of the model's. The standard domain is `""` or
    /// `"ai.onnx"`.
    ///
    /// The operator is given those of the node's inputs that are not left out, and must have at
    /// least as many outputs as the node. As in [`Graph::operator`](crate::Graph::operator), they
    /// must depend on its inputs alone.
    ///
    /// ```
    /// use acl_onnx::{Context, LoadOptions, Operator, Result, TensorInfo, TensorPack, TensorView};
    ///
    /// #[derive(Debug)]
    /// struct Scale(f32);
    ///
    /// impl Operator for Scale {
    ///     fn name(&self) -> &str {
    ///         "Scale"
    ///     }
    ///
    ///     fn output_infos(&self, inputs: &[TensorInfo]) -> Result<Vec<TensorInfo>> {
    ///         inputs.iter().map(|src| TensorInfo::new(src.shape(), src.data_type())).collect()
    ///     }
    ///
    ///     fn execute(&self, _: &Context, mut pack: TensorPack<'_, '_>) -> Result<()> {
    ///         let ([src], [mut dst]) = (pack.expect_inputs()?, pack.take_outputs()?);
    ///         for (from, mut to) in src.rows::<f32>()?.zip(dst.rows_mut::<f32>()?) {
    ///             from.iter().zip(to.iter_mut()).for_each(|(x, y)| *y = x * self.0);
    ///         }
    ///         Ok(())
    ///     }
    /// }
    ///
    /// // `file` holds the model `y = my.Scale<by = 3.0>(x)`.
    /// # let file = b"\x3a\x33\x0a\x1f\x0a\x01x\x12\x01y\x22\x05Scale\x3a\x02my\
    /// #     \x2a\x0c\x0a\x02by\x15\0\0\x40\x40\xa0\x01\x01\
    /// #     \x5a\x09\x0a\x01x\x12\x04\x0a\x02\x08\x01\x62\x03\x0a\x01y\x12\0";
    /// let options = LoadOptions::default()
    ///     .operator("my", "Scale", |node| Ok(Scale(node.float("by")?.unwrap_or(1.0))));
    /// let model = acl_onnx::from_bytes_with(file, &options)?.compile(&Context::default())?;
    /// let outputs = model.run(&[("x", TensorView::new(&[1.0f32, 2.0], [2])?)])?;
    /// assert_eq!(outputs[0].as_slice::<f32>()?, [3.0, 6.0]);
    /// # Ok::<(), acl_onnx::Error>(())
    /// ```
    pub fn operator<O: Operator + 'static>(
        mut self,
        domain: &str,
        name: &str,
        factory: impl Fn(&NodeInfo<'_>) -> Result<O> + Send + Sync + 'a,
    ) -> Self {
        let factory: Arc<Factory<'a>> = Arc::new(move |node| Ok(Arc::new(factory(node)?)));
        let of_domain = self.factories.entry(canonical_domain(domain).into()).or_default();
        of_domain.insert(name.into(), factory);
        self
    }

    /// Supplies the file of external data that the model names `location`, such as
    /// `model.onnx_data`. It goes before a file on disk. Tensors are copied out of it while
    /// loading, so the graph does not borrow it.
    pub fn external_data(
        mut self,
        location: impl AsRef<Path>,
        bytes: impl Into<Cow<'a, [u8]>>,
    ) -> Self {
        self.external_data.insert(memory_key(location.as_ref()), bytes.into());
        self
    }

    pub(crate) fn factory(&self, domain: &str, name: &str) -> Option<&Factory<'a>> {
        self.factories.get(canonical_domain(domain))?.get(name).map(Arc::as_ref)
    }
}

impl fmt::Debug for LoadOptions<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let operators = self.factories.iter().flat_map(|(domain, of_domain)| {
            of_domain.keys().map(move |name| format!("{domain}.{name}"))
        });
        f.debug_struct("LoadOptions")
            .field("operators", &Vec::from_iter(operators))
            .field("external_data", &self.external_data.keys())
            .finish()
    }
}
