//! Turning a photo into the input of an ImageNet classifier.

use std::fs;
use std::io::Cursor;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use image::imageops::{self, FilterType};
use image::{DynamicImage, ImageDecoder, ImageFormat, ImageReader, Limits, Rgb, RgbImage};

/// The shape of what [`load`] returns: one image, as red, green and blue planes.
pub const SHAPE: [usize; 4] = [1, 3, CROP as usize, CROP as usize];

// From the `preprocessor_config.json` of microsoft/resnet-50, whose crop keeps 87.5% of a side.
const CROP: u32 = 224;
const SHORT_SIDE: u32 = 256;
const MEAN: [f32; 3] = [0.485, 0.456, 0.406];
const DEVIATION: [f32; 3] = [0.229, 0.224, 0.225];

/// Enough for a 200-megapixel photo. A small file can claim to be far larger.
const MAX_DECODED_BYTES: u64 = 1 << 30;

/// The middle of a JPEG or PNG photo, upright, scaled and normalised, in [`SHAPE`]'s order.
pub fn load(path: &Path) -> Result<Vec<f32>> {
    let bytes = fs::read(path).with_context(|| format!("cannot read {}", path.display()))?;
    let photo = decode(&bytes).with_context(|| format!("cannot decode {}", path.display()))?;
    Ok(normalise(&middle(&on_white(photo))))
}

/// The format comes from the content, since names lie.
fn decode(bytes: &[u8]) -> Result<DynamicImage> {
    let mut reader = ImageReader::new(Cursor::new(bytes)).with_guessed_format()?;
    let known = matches!(reader.format(), Some(ImageFormat::Jpeg | ImageFormat::Png));
    ensure!(known, "it is not a JPEG or PNG image");
    let is_cut = reader.format() == Some(ImageFormat::Jpeg) && !jpeg_ends(bytes);
    ensure!(!is_cut, "the file is cut short");
    let mut limits = Limits::default();
    limits.max_alloc = Some(MAX_DECODED_BYTES);
    reader.limits(limits);

    let mut decoder = reader.into_decoder()?;
    let (width, height) = decoder.dimensions();
    ensure!(width > 0 && height > 0, "it has no pixels");
    // A grey photo grows when it is given colours.
    let bytes = decoder.total_bytes().max((u64::from(width) * u64::from(height)).saturating_mul(4));
    ensure!(bytes <= MAX_DECODED_BYTES, "{width}x{height} pixels are too many");
    let orientation = decoder.orientation()?;
    let mut photo = DynamicImage::from_decoder(decoder)?;
    photo.apply_orientation(orientation);
    Ok(photo)
}

/// Whether the marker that ends the image is there. The decoder would paint what is missing grey.
fn jpeg_ends(bytes: &[u8]) -> bool {
    // The leading application segments may hold a thumbnail, which has an end of its own.
    let mut rest = &bytes[2..];
    while let [0xff, 0xe0..=0xef, high, low, ..] = *rest {
        rest = rest.get(2 + usize::from(u16::from_be_bytes([high, low]))..).unwrap_or_default();
    }
    rest.windows(2).any(|marker| marker == [0xff, 0xd9])
}

/// The photo as a viewer shows it: the colour stored under a transparent pixel is arbitrary.
fn on_white(photo: DynamicImage) -> RgbImage {
    if !photo.color().has_alpha() {
        return photo.into_rgb8();
    }
    let photo = photo.into_rgba8();
    RgbImage::from_fn(photo.width(), photo.height(), |x, y| {
        let [red, green, blue, alpha] = photo[(x, y)].0.map(u32::from);
        Rgb([red, green, blue].map(|value| (255 - ((255 - value) * alpha + 127) / 255) as u8))
    })
}

/// Scales the short side to [`SHORT_SIDE`], bicubically, and cuts out the central square.
fn middle(photo: &RgbImage) -> RgbImage {
    // The ends of a panorama never reach the square, and enlarging a thin strip takes gigabytes.
    let short = photo.width().min(photo.height());
    let photo = centre(photo, short.saturating_mul(4));
    let scaled = |side: u32| (u64::from(side) * u64::from(SHORT_SIDE) / u64::from(short)) as u32;
    let (width, height) = (scaled(photo.width()), scaled(photo.height()));
    centre(&imageops::resize(&photo, width, height, FilterType::CatmullRom), CROP)
}

/// The central part, at most `side` pixels each way.
fn centre(photo: &RgbImage, side: u32) -> RgbImage {
    let margin = |length: u32| length.saturating_sub(side) / 2;
    imageops::crop_imm(photo, margin(photo.width()), margin(photo.height()), side, side).to_image()
}

fn normalise(square: &RgbImage) -> Vec<f32> {
    let plane = |c: usize| {
        square.pixels().map(move |pixel| (f32::from(pixel[c]) / 255.0 - MEAN[c]) / DEVIATION[c])
    };
    (0..3).flat_map(plane).collect()
}

#[cfg(test)]
mod tests {
    use approx::assert_abs_diff_eq;
    use image::codecs::jpeg::JpegEncoder;
    use image::{ImageBuffer, ImageEncoder, Luma, LumaA, Rgba};

    use super::*;

    const BLACK: [f32; 3] = [-2.1179, -2.0357, -1.8044];
    const WHITE: [f32; 3] = [2.2489, 2.4286, 2.64];
    const GREY_51: [f32; 3] = [-1.2445, -1.1429, -0.9156];

    fn load_bytes(bytes: &[u8]) -> Result<Vec<f32>> {
        let folder = tempfile::tempdir()?;
        let path = folder.path().join("photo.gif");
        fs::write(&path, bytes)?;
        load(&path)
    }

    fn png(photo: impl Into<DynamicImage>) -> Vec<u8> {
        let mut bytes = Cursor::new(Vec::new());
        photo.into().write_to(&mut bytes, ImageFormat::Png).unwrap();
        bytes.into_inner()
    }

    #[track_caller]
    fn assert_pixel(data: &[f32], (x, y): (usize, usize), expected: [f32; 3]) {
        assert_eq!(data.len(), SHAPE.iter().product::<usize>());
        let pixel = [0, 1, 2].map(|plane| data[(plane * 224 + y) * 224 + x]);
        assert_abs_diff_eq!(pixel[..], expected[..], epsilon = 1e-4);
    }

    #[test]
    fn every_kind_of_pixel_becomes_the_colour_that_a_viewer_shows() {
        for (bytes, expected) in [
            (png(ImageBuffer::from_pixel(9, 7, Rgb([255u8, 0, 51]))), [2.2489, -2.0357, -0.9156]),
            (png(ImageBuffer::from_pixel(1, 1, Luma([51u8]))), GREY_51),
            (png(ImageBuffer::from_pixel(1, 50_000, Luma([51u16 * 257]))), GREY_51),
            (png(ImageBuffer::from_pixel(9, 7, LumaA([0u8, 204]))), GREY_51),
            (png(ImageBuffer::from_pixel(9, 7, Rgba([9u16, 0, 999, 0]))), WHITE),
        ] {
            assert_pixel(&load_bytes(&bytes).unwrap(), (100, 100), expected);
        }
    }

    #[test]
    fn the_square_is_the_middle_seven_eighths_of_the_short_side() {
        // At half size the square spans columns 80 to 304 and rows 16 to 240.
        let white = |x, y| x >= 2 * (80 + 10) && y < 2 * (240 - 10);
        let photo = ImageBuffer::from_fn(768, 512, |x, y| Luma([255 * u8::from(white(x, y))]));
        let data = load_bytes(&png(photo)).unwrap();
        assert_pixel(&data, (7, 100), BLACK);
        assert_pixel(&data, (12, 211), WHITE);
        assert_pixel(&data, (100, 216), BLACK);
    }

    #[test]
    fn exif_orientation_turns_the_photo_upright() {
        // One tag, Orientation = 6: turn clockwise, which takes the left half to the top.
        let exif = b"II*\0\x08\0\0\0\x01\0\x12\x01\x03\0\x01\0\0\0\x06\0\0\0\0\0\0\0";
        let photo = ImageBuffer::from_fn(64, 32, |x, _| Luma([255 * u8::from(x < 32)]));
        let mut bytes = Vec::new();
        let mut encoder = JpegEncoder::new_with_quality(&mut bytes, 100);
        encoder.set_exif_metadata(exif.to_vec()).unwrap();
        photo.write_with_encoder(encoder).unwrap();

        let data = load_bytes(&bytes).unwrap();
        assert_pixel(&data, (200, 20), WHITE);
        assert_pixel(&data, (20, 200), BLACK);
    }

    #[test]
    fn what_is_not_a_whole_photo_is_refused() {
        let message = |outcome: Result<_>| format!("{:#}", outcome.unwrap_err());
        assert!(message(load(Path::new("absent.png"))).starts_with("cannot read absent.png"));
        assert!(message(load_bytes(b"")).ends_with("it is not a JPEG or PNG image"));
        let whole = png(RgbImage::new(64, 64));
        assert!(message(load_bytes(&whole[..whole.len() / 2])).starts_with("cannot decode"));

        let mut jpeg = Vec::new();
        let mut encoder = JpegEncoder::new(&mut jpeg);
        encoder.set_exif_metadata(b"the end of a thumbnail: \xff\xd9".to_vec()).unwrap();
        RgbImage::new(512, 512).write_with_encoder(encoder).unwrap();
        assert!(message(load_bytes(&jpeg[..jpeg.len() / 2])).ends_with("the file is cut short"));
        assert!(load_bytes(&[&jpeg[..], b"a trailer"].concat()).is_ok());
    }
}
