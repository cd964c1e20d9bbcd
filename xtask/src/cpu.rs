//! The emulated CPUs that have a name, and the instruction set each must end up using.

/// A CPU for QEMU to emulate.
#[derive(Debug, PartialEq)]
pub struct Cpu<'a> {
    /// QEMU's `-cpu` argument.
    pub model: &'a str,
    /// The best instruction set that acl must detect there, if it is known.
    pub isa: Option<&'static str>,
}

/// Architecture, name, QEMU's model, and the best instruction set.
const NAMED: &[(&str, &str, &str, &str)] = &[
    ("aarch64", "cortex-a53", "cortex-a53", "neon"),
    ("aarch64", "neoverse-n1", "neoverse-n1", "neon"),
    ("aarch64", "neoverse-v1", "neoverse-v1", "sve"),
    ("aarch64", "neoverse-n2", "neoverse-n2", "sve2"),
    // QEMU counts these lengths in bytes.
    ("aarch64", "sve128", "max,sme=off,sve-default-vector-length=16", "sve2"),
    ("aarch64", "sve256", "max,sme=off,sve-default-vector-length=32", "sve2"),
    ("aarch64", "sve512", "max,sme=off,sve-default-vector-length=64", "sve2"),
    ("aarch64", "max", "max", "sme2"),
    ("aarch64", "sme128", "max,sme-default-vector-length=16", "sme2"),
    ("aarch64", "sme512", "max,sme-default-vector-length=64", "sme2"),
    ("x86_64", "Nehalem", "Nehalem", "scalar"),
    // Without `check=off`, every new thread warns of system features that user mode lacks.
    ("x86_64", "Haswell", "Haswell,check=off", "avx2"),
];

impl<'a> Cpu<'a> {
    /// One of the named CPUs, or else whatever QEMU makes of `name`.
    pub fn find(arch: &str, name: &'a str) -> Self {
        match NAMED.iter().find(|row| row.0 == arch && row.1.eq_ignore_ascii_case(name)) {
            Some(&(_, _, model, isa)) => Self { model, isa: Some(isa) },
            None => Self { model: name, isa: None },
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_expectation_holds_only_for_a_named_cpu_of_that_architecture() {
        assert_eq!(Cpu::find("x86_64", "nehalem"), Cpu { model: "Nehalem", isa: Some("scalar") });
        assert_eq!(Cpu::find("x86_64", "max"), Cpu { model: "max", isa: None });
        assert_eq!(Cpu::find("aarch64", "a64fx"), Cpu { model: "a64fx", isa: None });
    }
}
