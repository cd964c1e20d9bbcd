//! Arm's core designs, which differ in what they run fastest.

use std::fmt;

macro_rules! core_models {
    ($($variant:ident = $name:literal, $implementer:literal, $part:literal;)*) => {
        /// A design of Arm core.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum CoreModel {
            $(#[doc = concat!($name, ".")] $variant,)*
            /// A design that this library does not know.
            Other,
        }

        impl CoreModel {
            /// The maker's name for it.
            pub const fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => $name,)*
                    Self::Other => "unknown core",
                }
            }

            /// The design with this implementer and part number in its `MIDR_EL1` register.
            pub const fn from_ids(implementer: u32, part: u32) -> Self {
                match (implementer, part) {
                    $(($implementer, $part) => Self::$variant,)*
                    _ => Self::Other,
                }
            }
        }
    };
}

// Designs that can share a chip are listed fastest first.
core_models! {
    A64fx = "A64FX", 0x46, 0x001;
    NeoverseV3 = "Neoverse V3", 0x41, 0xd84;
    NeoverseV2 = "Neoverse V2", 0x41, 0xd4f;
    NeoverseV1 = "Neoverse V1", 0x41, 0xd40;
    NeoverseN3 = "Neoverse N3", 0x41, 0xd8e;
    NeoverseN2 = "Neoverse N2", 0x41, 0xd49;
    NeoverseN1 = "Neoverse N1", 0x41, 0xd0c;
    CortexX925 = "Cortex-X925", 0x41, 0xd85;
    CortexX4 = "Cortex-X4", 0x41, 0xd82;
    CortexX3 = "Cortex-X3", 0x41, 0xd4e;
    CortexX2 = "Cortex-X2", 0x41, 0xd48;
    CortexX1 = "Cortex-X1", 0x41, 0xd44;
    CortexA725 = "Cortex-A725", 0x41, 0xd87;
    CortexA720 = "Cortex-A720", 0x41, 0xd81;
    CortexA715 = "Cortex-A715", 0x41, 0xd4d;
    CortexA710 = "Cortex-A710", 0x41, 0xd47;
    CortexA78 = "Cortex-A78", 0x41, 0xd41;
    CortexA77 = "Cortex-A77", 0x41, 0xd0d;
    CortexA76 = "Cortex-A76", 0x41, 0xd0b;
    CortexA75 = "Cortex-A75", 0x41, 0xd0a;
    CortexA73 = "Cortex-A73", 0x41, 0xd09;
    CortexA72 = "Cortex-A72", 0x41, 0xd08;
    CortexA57 = "Cortex-A57", 0x41, 0xd07;
    CortexA520 = "Cortex-A520", 0x41, 0xd80;
    CortexA510 = "Cortex-A510", 0x41, 0xd46;
    CortexA55 = "Cortex-A55", 0x41, 0xd05;
    CortexA53 = "Cortex-A53", 0x41, 0xd03;
    CortexA35 = "Cortex-A35", 0x41, 0xd04;
}

impl CoreModel {
    /// Whether it is a little core, which runs instructions in order.
    pub const fn is_in_order(self) -> bool {
        use CoreModel::*;
        matches!(self, CortexA520 | CortexA510 | CortexA55 | CortexA53 | CortexA35)
    }
}

impl fmt::Display for CoreModel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}
