//! The description of a CPU.

use super::core_model::CoreModel;
use super::features::{Feature, Features, Isa, UnknownIsa};

/// Sizes of the data caches that one core sees, in bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Caches {
    /// The level 1 data cache.
    pub l1d: usize,
    /// The level 2 cache, or one core's share of an Apple cluster's.
    pub l2: usize,
    /// The whole level 3 cache, which cores share; 0 when there is none or it is unknown.
    pub l3: usize,
}

impl Caches {
    /// Caches of the given sizes.
    pub const fn new(l1d: usize, l2: usize, l3: usize) -> Self {
        Self { l1d, l2, l3 }
    }

    /// Caches from `(level, bytes)` pairs, with the defaults for the levels that are missing.
    #[allow(dead_code, reason = "some targets do not tell")]
    pub(super) fn from_levels(levels: impl IntoIterator<Item = (u32, usize)>) -> Self {
        let mut caches = Self::default();
        for (level, bytes) in levels {
            match level {
                _ if bytes == 0 => {}
                1 => caches.l1d = bytes,
                2 => caches.l2 = bytes,
                3 => caches.l3 = bytes,
                _ => {}
            }
        }
        caches
    }
}

impl Default for Caches {
    /// Sizes that nearly every 64-bit core meets, for systems that do not tell.
    fn default() -> Self {
        Self::new(32 << 10, 256 << 10, 0)
    }
}

/// A description of a CPU, detected or made up.
///
/// A made-up one is harmless: kernels that run are also checked against the real hardware.
///
/// ```
/// use acl_kernels::{CpuInfo, Isa};
///
/// let host = CpuInfo::host();
/// println!("{}: {}", host.model(), host.features());
/// assert_eq!(host.clone().capped(Isa::Scalar).isa(), Isa::Scalar);
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CpuInfo {
    model: String,
    features: Features,
    sve_bytes: usize,
    sme_bytes: usize,
    cores: Vec<CoreModel>,
    caches: Caches,
}

/// The vector length that every SVE and SME implementation reaches.
const MIN_SCALABLE_BYTES: usize = 16;

impl CpuInfo {
    /// A made-up CPU with default caches, and 128-bit vectors if it has SVE or SME.
    pub fn new(model: impl Into<String>, features: Features) -> Self {
        Self {
            model: model.into(),
            features,
            sve_bytes: MIN_SCALABLE_BYTES,
            sme_bytes: MIN_SCALABLE_BYTES,
            cores: Vec::new(),
            caches: Caches::default(),
        }
    }

    /// Sets the cache sizes.
    #[must_use]
    pub fn with_caches(self, caches: Caches) -> Self {
        Self { caches, ..self }
    }

    /// Sets the kinds of Arm core, fastest first.
    #[must_use]
    pub fn with_cores(self, cores: impl Into<Vec<CoreModel>>) -> Self {
        Self { cores: cores.into(), ..self }
    }

    /// Sets the length of an SVE vector.
    #[must_use]
    pub fn with_sve_bytes(self, bytes: usize) -> Self {
        Self { sve_bytes: bytes.max(MIN_SCALABLE_BYTES), ..self }
    }

    /// Sets the length of a vector in SME's streaming mode.
    #[must_use]
    pub fn with_sme_bytes(self, bytes: usize) -> Self {
        Self { sme_bytes: bytes.max(MIN_SCALABLE_BYTES), ..self }
    }

    /// Drops the features above `isa`. Another architecture's level leaves none.
    #[must_use]
    pub fn capped(self, isa: Isa) -> Self {
        Self { features: self.features.intersection(isa.allowed()), ..self }
    }

    /// `avx2` is a cap, and `avx2-base` drops that level's optional extensions too.
    pub(super) fn capped_by_name(self, name: &str) -> Result<Self, UnknownIsa> {
        Ok(match name.strip_suffix("-base") {
            Some(level) => {
                let required = level.parse::<Isa>()?.required();
                Self { features: self.features.intersection(required), ..self }
            }
            None if name.is_empty() => self,
            None => self.capped(name.parse()?),
        })
    }

    /// The name that the maker gives it.
    pub fn model(&self) -> &str {
        &self.model
    }

    /// The features that kernels may use.
    pub fn features(&self) -> Features {
        self.features
    }

    /// Whether kernels may use `feature`.
    pub fn has(&self, feature: Feature) -> bool {
        self.features.has(feature)
    }

    /// The highest level that the features reach.
    pub fn isa(&self) -> Isa {
        let reached = Isa::ALL.iter().rfind(|isa| self.features.includes(isa.required()));
        reached.copied().unwrap_or(Isa::Scalar)
    }

    /// The length of an SVE vector, if there is SVE.
    pub fn sve_bytes(&self) -> Option<usize> {
        self.has(Feature::Sve).then_some(self.sve_bytes)
    }

    /// The length of a vector in streaming mode, if there is SME2.
    pub fn sme_bytes(&self) -> Option<usize> {
        self.has(Feature::Sme2).then_some(self.sme_bytes)
    }

    /// The kinds of Arm core, fastest first. Empty on x86 and where the system does not tell.
    pub fn cores(&self) -> &[CoreModel] {
        &self.cores
    }

    /// The caches of the fastest kind of core.
    pub fn caches(&self) -> Caches {
        self.caches
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn graviton3() -> CpuInfo {
        CpuInfo::new("Graviton3", Isa::Sve.required().with(Feature::I8mm)).with_sve_bytes(32)
    }

    #[test]
    fn a_cap_drops_higher_levels_and_keeps_extensions_of_its_own() {
        assert_eq!(graviton3().sve_bytes(), Some(32));
        let cpu = graviton3().capped_by_name("NEON").unwrap();
        assert_eq!(cpu.features().to_string(), "neon i8mm");
        assert_eq!((cpu.isa(), cpu.sve_bytes()), (Isa::Neon, None));
    }

    #[test]
    fn a_cap_at_the_base_of_a_level_drops_its_extensions() {
        assert_eq!(graviton3().capped_by_name("neon-base").unwrap().features().to_string(), "neon");
    }

    #[test]
    fn a_cap_adds_nothing() {
        assert_eq!(graviton3().capped(Isa::Sme2), graviton3());
        assert_eq!(graviton3().capped_by_name(""), Ok(graviton3()));
        assert_eq!(graviton3().capped(Isa::Avx512).isa(), Isa::Scalar);
    }

    #[test]
    fn an_unknown_cap_is_an_error_that_lists_the_choices() {
        assert_eq!(
            graviton3().capped_by_name("avx3").unwrap_err().to_string(),
            "\"avx3\" is not an instruction set; \
             ACL_MAX_ISA takes scalar, avx2, avx512, neon, sve, sve2, sme2, simd128"
        );
    }
}
