//! Arm's core designs, which differ in what they run fastest.

use std::fmt;

macro_rules! core_models {
    ($($variant:ident = $name:literal, $implementer:literal, $($part:literal)|+;)*) => {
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
                    $(($implementer, $($part)|+) => Self::$variant,)*
                    _ => Self::Other,
                }
            }
        }
    };
}

// Designs that can share a chip are listed fastest first.
core_models! {
    A64fx = "A64FX", 0x46, 0x001;
    AmpereOne = "AmpereOne", 0xc0, 0xac3 | 0xac4;
    Cobalt100 = "Cobalt 100", 0x6d, 0xd49;
    Oryon = "Oryon", 0x51, 0x001;
    AppleAvalanche = "Apple Avalanche", 0x61, 0x031 | 0x033 | 0x035 | 0x039;
    AppleFirestorm = "Apple Firestorm", 0x61, 0x021 | 0x023 | 0x025 | 0x029;
    AppleBlizzard = "Apple Blizzard", 0x61, 0x030 | 0x032 | 0x034 | 0x038;
    AppleIcestorm = "Apple Icestorm", 0x61, 0x020 | 0x022 | 0x024 | 0x028;
    NeoverseV3 = "Neoverse V3", 0x41, 0xd84;
    NeoverseV2 = "Neoverse V2", 0x41, 0xd4f;
    NeoverseV1 = "Neoverse V1", 0x41, 0xd40;
    NeoverseN3 = "Neoverse N3", 0x41, 0xd8e;
    NeoverseN2 = "Neoverse N2", 0x41, 0xd49;
    NeoverseN1 = "Neoverse N1", 0x41, 0xd0c;
    C1Ultra = "C1-Ultra", 0x41, 0xd8c;
    C1Premium = "C1-Premium", 0x41, 0xd90;
    CortexX925 = "Cortex-X925", 0x41, 0xd85;
    CortexX4 = "Cortex-X4", 0x41, 0xd82;
    CortexX3 = "Cortex-X3", 0x41, 0xd4e;
    CortexX2 = "Cortex-X2", 0x41, 0xd48;
    CortexX1c = "Cortex-X1C", 0x41, 0xd4c;
    CortexX1 = "Cortex-X1", 0x41, 0xd44;
    C1Pro = "C1-Pro", 0x41, 0xd8b;
    CortexA725 = "Cortex-A725", 0x41, 0xd87;
    CortexA720 = "Cortex-A720", 0x41, 0xd81;
    CortexA715 = "Cortex-A715", 0x41, 0xd4d;
    CortexA710 = "Cortex-A710", 0x41, 0xd47;
    CortexA78c = "Cortex-A78C", 0x41, 0xd4b;
    CortexA78ae = "Cortex-A78AE", 0x41, 0xd42;
    CortexA78 = "Cortex-A78", 0x41, 0xd41;
    CortexA77 = "Cortex-A77", 0x41, 0xd0d;
    CortexA76 = "Cortex-A76", 0x41, 0xd0b;
    Kryo4Gold = "Kryo 4xx Gold", 0x51, 0x804;
    CortexA75 = "Cortex-A75", 0x41, 0xd0a;
    Kryo3Gold = "Kryo 3xx Gold", 0x51, 0x802;
    CortexA73 = "Cortex-A73", 0x41, 0xd09;
    Kryo2Gold = "Kryo 2xx Gold", 0x51, 0x800;
    CortexA72 = "Cortex-A72", 0x41, 0xd08;
    CortexA57 = "Cortex-A57", 0x41, 0xd07;
    Kryo = "Kryo", 0x51, 0x201 | 0x205 | 0x211;
    // From here on they run instructions in order.
    C1Nano = "C1-Nano", 0x41, 0xd8a;
    CortexA520 = "Cortex-A520", 0x41, 0xd80;
    CortexA510 = "Cortex-A510", 0x41, 0xd46;
    CortexA55 = "Cortex-A55", 0x41, 0xd05;
    KryoSilver = "Kryo Silver", 0x51, 0x801 | 0x803 | 0x805;
    CortexA53 = "Cortex-A53", 0x41, 0xd03;
    CortexA320 = "Cortex-A320", 0x41, 0xd8f;
    CortexA35 = "Cortex-A35", 0x41, 0xd04;
}

impl CoreModel {
    /// Whether it is a little core, which runs instructions in order.
    pub const fn is_in_order(self) -> bool {
        self as usize >= Self::C1Nano as usize && !matches!(self, Self::Other)
    }
}

impl fmt::Display for CoreModel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}
