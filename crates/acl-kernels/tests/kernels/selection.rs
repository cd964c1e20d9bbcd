//! Which variants run, and which are chosen.

use acl_kernels::internal::{ConvKernel, ConvShape};
use acl_kernels::{Caches, ConvMethod, CpuInfo, Isa, families};

/// The other tests run the variants that the host has, so they pass if detection finds none. xtask
/// therefore names the level of each CPU that it emulates in `ACL_EXPECT_ISA`.
#[test]
fn no_expected_variant_is_skipped() {
    let host = CpuInfo::host();
    let expected = match std::env::var("ACL_EXPECT_ISA") {
        Ok(name) => name.parse().unwrap(),
        Err(_) => host.isa(),
    };
    assert_eq!(host.isa(), expected, "detected: {}", host.features());

    let variants: Vec<_> = families().iter().flat_map(|family| family.variants()).collect();
    assert!(variants.iter().any(|variant| variant.name == expected.name()));
    for level in Isa::ALL.iter().filter(|isa| expected.required().includes(isa.required())) {
        for variant in variants.iter().filter(|variant| variant.name == level.name()) {
            assert!(host.features().includes(variant.requires), "{variant:?} would be skipped");
        }
    }
}

#[test]
fn large_maps_take_winograd_and_small_deep_ones_do_not() {
    // SME2 and very long SVE multiply so fast that no transform pays.
    let widest = if cfg!(target_arch = "aarch64") { Isa::Neon } else { CpuInfo::host().isa() };
    let caches = Caches::new(32 << 10, 1 << 20, 32 << 20);
    let cpu = CpuInfo::host().clone().capped(widest).with_caches(caches);
    let choice = |channels, side| {
        let shape = ConvShape::new(crate::cases::shape([1, 3, 3], 1, channels, channels)).unwrap();
        ConvKernel::choose_method(&cpu, &shape, [1, 1, side, side], usize::MAX)
    };
    assert_eq!(choice(64, 56), ConvMethod::Winograd { tile: 4 });
    assert_eq!(choice(512, 1), ConvMethod::Indirect);
}

#[cfg(target_arch = "wasm32")]
#[test]
fn webassembly_takes_simd128_for_all_but_16_bit_floats() {
    for family in families() {
        let name = family.name();
        let is_16_bits =
            name.ends_with("f16") && name.starts_with("gemm") || name.ends_with("_half");
        let expected = if is_16_bits { "scalar" } else { "simd128" };
        assert_eq!(family.choice(CpuInfo::host()).name, expected, "{name}");
    }
}

#[cfg(target_arch = "aarch64")]
mod arm {
    use acl_kernels::{CoreModel, Feature};

    use super::*;

    fn choices(cpu: &CpuInfo) -> [&'static str; 5] {
        ["gemm_f32", "activation_f32", "binary_f32", "softmax_f32", "reduce_f32"].map(|name| {
            families().iter().find(|family| family.name() == name).unwrap().choice(cpu).name
        })
    }

    #[test]
    fn every_family_has_a_neon_variant() {
        for family in families() {
            // Without these extensions, operators multiply 16-bit floats as f32.
            let requires = match family.name() {
                "gemm_bf16" => Isa::Neon.required().with(Feature::Bf16),
                name if name == "gemm_f16" || name.ends_with("_half") => {
                    Isa::Neon.required().with(Feature::Fp16)
                }
                _ => Isa::Neon.required(),
            };
            let has_neon = family.variants().iter().any(|it| it.requires == requires);
            assert!(has_neon, "{}", family.name());
        }
    }

    #[test]
    fn sve_is_chosen_only_where_it_is_longer_than_neon() {
        let with = |isa: Isa, bytes| CpuInfo::new("made up", isa.required()).with_sve_bytes(bytes);
        assert_eq!(choices(&with(Isa::Sve2, 16)), ["neon"; 5]);
        assert_eq!(choices(&with(Isa::Sve, 32)), ["sve"; 5]);
        assert_eq!(choices(&with(Isa::Sve2, 64)), ["sve", "sve2", "sve2", "sve", "sve"]);
    }

    #[test]
    fn blocks_take_i8mm_unless_sve_is_four_times_as_long() {
        let family = families().iter().find(|it| it.name() == "block_gemm_i8").unwrap();
        let dot = Isa::Sve.required().with(Feature::Dotprod);
        let choices = |features| {
            [16, 32, 64].map(|bytes| {
                family.choice(&CpuInfo::new("made up", features).with_sve_bytes(bytes)).name
            })
        };
        assert_eq!(choices(dot), ["neon-dotprod", "sve", "sve"]);
        assert_eq!(choices(dot.with(Feature::I8mm)), ["neon-i8mm", "neon-i8mm", "sve"]);
    }

    #[test]
    fn one_little_core_is_enough_for_the_in_order_gemm() {
        use CoreModel::*;
        let neon = CpuInfo::new("made up", Isa::Neon.required());
        let gemm = |cores: &[CoreModel]| choices(&neon.clone().with_cores(cores))[0];
        assert_eq!([gemm(&[CortexA53]), gemm(&[CortexA76, CortexA55])], ["neon-in-order"; 2]);
        assert_eq!([gemm(&[]), gemm(&[CortexA76]), gemm(&[Other])], ["neon"; 3]);
    }

    #[test]
    fn sme2_takes_the_products_with_or_without_sve() {
        let m4 = CpuInfo::new("Apple M4", Isa::Sme2.required()).with_sme_bytes(64);
        assert_eq!(choices(&m4), ["sme2", "neon", "neon", "neon", "neon"]);
        let both = CpuInfo::new("QEMU's max", Isa::Sve2.required().with(Feature::Sme2));
        let both = both.with_sve_bytes(64).with_sme_bytes(32);
        assert_eq!(choices(&both), ["sme2", "sve2", "sve2", "sve", "sve"]);
    }
}
