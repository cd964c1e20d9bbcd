//! The block formats of GGUF files, each as the value of one element of a block.

use std::fmt;

use acl_core::f16;

/// One of the ways in which GGUF files quantise blocks of a tensor.
#[derive(Clone, Copy)]
pub struct GgufFormat {
    pub(super) name: &'static str,
    pub(super) elements: usize,
    pub(super) bytes: usize,
    pub(super) decode: Decode,
}

/// Takes a block and a position in it.
type Decode = fn(&[u8], usize) -> f32;

/// Each has a name, and the elements and the bytes of a block.
const FORMATS: &[(&str, usize, usize, Decode)] = &[
    ("q1_0", 128, 18, |b, i| half(b, 0) * (2.0 * f32::from(field::<1, 1>(&b[2..], i)) - 1.0)),
    ("q2_0", 64, 18, |b, i| half(b, 0) * less(field::<2, 1>(&b[2..], i), 1)),
    ("q4_0", 32, 18, |b, i| half(b, 0) * less(field::<4, 16>(&b[2..], i), 8)),
    ("q4_1", 32, 20, |b, i| half(b, 0) * f32::from(field::<4, 16>(&b[4..], i)) + half(b, 2)),
    ("q5_0", 32, 22, |b, i| half(b, 0) * less(five_bits(&b[2..], i), 16)),
    ("q5_1", 32, 24, |b, i| half(b, 0) * f32::from(five_bits(&b[4..], i)) + half(b, 2)),
    ("q8_0", 32, 34, |b, i| half(b, 0) * signed(b[2 + i])),
    ("q8_1", 32, 36, |b, i| half(b, 0) * signed(b[4 + i])),
    ("q2_k", 256, 84, q2_k),
    ("q3_k", 256, 110, q3_k),
    ("q4_k", 256, 144, |b, i| with_six_bit_scales(b, i, field::<4, 32>(&b[16..], i))),
    ("q5_k", 256, 176, q5_k),
    ("q6_k", 256, 210, q6_k),
    ("q8_k", 256, 292, |b, i| f32::from_le_bytes([b[0], b[1], b[2], b[3]]) * signed(b[4 + i])),
    ("iq4_nl", 32, 18, |b, i| half(b, 0) * level(field::<4, 16>(&b[2..], i))),
    ("iq4_xs", 256, 136, iq4_xs),
    ("tq1_0", 256, 54, tq1_0),
    ("tq2_0", 256, 66, |b, i| half(b, 64) * less(field::<2, 32>(b, i), 1)),
    ("mxfp4", 32, 17, mxfp4),
    ("nvfp4", 64, 36, nvfp4),
];

impl GgufFormat {
    /// The format of a name in lower case, such as `q4_k`. Those that index a lattice, from `iq1_s`
    /// to `iq3_s`, are not known.
    pub fn named(name: &str) -> Option<Self> {
        let &(name, elements, bytes, decode) = FORMATS.iter().find(|format| format.0 == name)?;
        Some(Self { name, elements, bytes, decode })
    }

    /// The elements in a block.
    pub fn block_len(self) -> usize {
        self.elements
    }
}

impl fmt::Debug for GgufFormat {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name)
    }
}

impl PartialEq for GgufFormat {
    fn eq(&self, other: &Self) -> bool {
        self.name == other.name
    }
}

/// Number `index` of the fields of `BITS` bits. They fill the low bits of `RUN` bytes, then the next
/// bits of those, and so on, before they go on to the next run.
fn field<const BITS: usize, const RUN: usize>(bytes: &[u8], index: usize) -> u8 {
    let (layer, layers) = (index / RUN, 8 / BITS);
    bytes[layer / layers * RUN + index % RUN] >> (layer % layers * BITS) & ((1 << BITS) - 1)
}

fn half(block: &[u8], at: usize) -> f32 {
    f16::from_le_bytes([block[at], block[at + 1]]).to_f32()
}

fn less(code: u8, zero: u8) -> f32 {
    f32::from(code) - f32::from(zero)
}

fn signed(byte: u8) -> f32 {
    byte.cast_signed().into()
}

/// The high bits of 32 codes come before their nibbles.
fn five_bits(bytes: &[u8], i: usize) -> u8 {
    field::<1, 1>(bytes, i) << 4 | field::<4, 16>(&bytes[4..], i)
}

fn q2_k(block: &[u8], i: usize) -> f32 {
    let [scale, minimum] = [block[i / 16] & 15, block[i / 16] >> 4].map(f32::from);
    half(block, 80) * scale * f32::from(field::<2, 32>(&block[16..], i)) - half(block, 82) * minimum
}

fn q3_k(block: &[u8], i: usize) -> f32 {
    let scale = field::<2, 4>(&block[104..], i / 16) << 4 | field::<4, 8>(&block[96..], i / 16);
    let code = field::<1, 32>(block, i) << 2 | field::<2, 32>(&block[32..], i);
    half(block, 108) * less(scale, 32) * less(code, 4)
}

/// Each 32 elements have a scale and a minimum. The first four of each kind have a byte, in whose
/// spare bits the last four keep their high ones.
fn with_six_bit_scales(block: &[u8], i: usize, code: u8) -> f32 {
    let part = i / 32;
    let [scale, minimum] = [0, 1].map(|kind| match block[4 + 4 * kind + part % 4] {
        byte if part < 4 => f32::from(byte & 63),
        byte => f32::from(byte >> 6 << 4 | block[8 + part] >> (4 * kind) & 15),
    });
    half(block, 0) * scale * f32::from(code) - half(block, 2) * minimum
}

fn q5_k(block: &[u8], i: usize) -> f32 {
    let code = field::<1, 32>(&block[16..], i) << 4 | field::<4, 32>(&block[48..], i);
    with_six_bit_scales(block, i, code)
}

fn q6_k(block: &[u8], i: usize) -> f32 {
    let code = field::<2, 32>(&block[128..], i) << 4 | field::<4, 64>(block, i);
    half(block, 208) * signed(block[192 + i / 16]) * less(code, 32)
}

/// What a code of the non-linear 4-bit formats stands for.
fn level(code: u8) -> f32 {
    const LEVELS: [i8; 16] =
        [-127, -104, -83, -65, -49, -35, -22, -10, 1, 13, 25, 38, 53, 69, 89, 113];
    LEVELS[usize::from(code)].into()
}

fn iq4_xs(block: &[u8], i: usize) -> f32 {
    let scale = field::<2, 1>(&block[2..], i / 32) << 4 | field::<4, 1>(&block[4..], i / 32);
    half(block, 0) * less(scale, 32) * level(field::<4, 16>(&block[8..], i))
}

/// A byte is a fraction of 256, whose digits in base three are the codes.
fn tq1_0(block: &[u8], i: usize) -> f32 {
    let (first, run, at) = match i {
        ..160 => (0, 32, i),
        160..240 => (32, 16, i - 160),
        _ => (48, 4, i - 240),
    };
    let fraction = block[first + at % run].wrapping_mul(3u8.pow((at / run) as u32));
    half(block, 52) * (f32::from((u16::from(fraction) * 3) >> 8) - 1.0)
}

/// The magnitude of a float with so many bits of mantissa and this bias, and no infinity.
fn small_float(bits: u8, mantissa_bits: i32, bias: i32) -> f32 {
    let (exponent, unit) = (i32::from(bits >> mantissa_bits), 1 << mantissa_bits);
    let mantissa = bits % unit + if exponent > 0 { unit } else { 0 };
    f32::from(mantissa) * 2f32.powi(exponent.max(1) - bias - mantissa_bits)
}

/// A sign, two bits of exponent and one of mantissa.
fn e2m1(code: u8) -> f32 {
    let magnitude = small_float(code & 7, 1, 1);
    if code > 8 { -magnitude } else { magnitude }
}

fn mxfp4(block: &[u8], i: usize) -> f32 {
    let scale = 2f64.powi(i32::from(block[0]) - 127);
    (scale * f64::from(e2m1(field::<4, 16>(&block[1..], i)))) as f32
}

fn nvfp4(block: &[u8], i: usize) -> f32 {
    // The scale that would be NaN stands for zero.
    let scale = match block[i / 16] {
        0x7f => 0.0,
        bits => small_float(bits & 0x7f, 3, 7),
    };
    scale * e2m1(field::<4, 8>(&block[4..], i))
}
