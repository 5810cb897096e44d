//! An image is turned upright, scaled down and written anew, so nothing but its pixels is kept.

use std::io::Cursor;

use image::codecs::jpeg::JpegEncoder;
use image::imageops::{self, FilterType};
use image::metadata::Orientation;
use image::{DynamicImage, ImageDecoder, ImageError, ImageFormat, ImageReader, ImageResult, Rgba, RgbaImage};

use super::{Reading, unsupported};
use crate::chat::{Code, Failure, FileKind};

/// These two are the tightest limits of any vendor, so a chat can move from one to another.
const MAX_SIDE: u32 = 2000;
const MAX_BYTES: usize = 3_700_000;
const MAX_MEGAPIXELS: u64 = 120;
const JPEG_QUALITY: u8 = 85;

pub(super) fn is_image(bytes: &[u8]) -> bool {
    // A text may begin with a format's name.
    image::guess_format(bytes).is_ok_and(|format| format.reading_enabled()) && bytes.contains(&0)
}

/// The media type of what could be a result of [`read`].
pub(super) fn type_if_fit(bytes: &[u8]) -> Option<&'static str> {
    let format =
        image::guess_format(bytes).ok().filter(|format| matches!(format, ImageFormat::Png | ImageFormat::Jpeg))?;
    (bytes.len() <= MAX_BYTES).then(|| format.to_mime_type())
}

pub(super) fn read(bytes: &[u8]) -> Result<Reading, Failure> {
    let damaged = |error: ImageError| unsupported(format!("is damaged, and cannot be read as an image ({error})."));
    let format = image::guess_format(bytes).map_err(damaged)?;
    let mut decoder = ImageReader::with_format(Cursor::new(bytes), format).into_decoder().map_err(damaged)?;
    let (width, height) = decoder.dimensions();
    if u64::from(width) * u64::from(height) > MAX_MEGAPIXELS * 1_000_000 {
        return Err(Failure::new(Code::TooLarge, format!("has over {MAX_MEGAPIXELS} megapixels. Scale it down.")));
    }
    // The decoder's own reading refuses a WebP whose EXIF is missing, and passes over one that keeps JPEG's prefix.
    let exif = decoder.exif_metadata().ok().flatten().unwrap_or_default();
    let orientation = Orientation::from_exif_chunk(exif.trim_prefix(b"Exif\0\0")).unwrap_or(Orientation::NoTransforms);
    let mut image = DynamicImage::from_decoder(decoder).map_err(damaged)?;
    if width.max(height) > MAX_SIDE {
        image = scaled(image);
    }
    image.apply_orientation(orientation);

    let (format, converted) = encode(image, format).map_err(damaged)?;
    let media_type = format.to_mime_type().into();
    Ok(Reading { kind: FileKind::Image, media_type, text: String::new(), pictures: 1, converted })
}

/// `resize` expects colours that are multiplied by their alpha. Otherwise, unseen pixels would tint the others.
fn scaled(image: DynamicImage) -> DynamicImage {
    let resize = |image: DynamicImage| image.resize(MAX_SIDE, MAX_SIDE, FilterType::CatmullRom);
    let weigh = |image: DynamicImage, by: fn(u16, u16) -> u16| {
        let mut pixels = image.into_rgba8();
        for Rgba([colours @ .., alpha]) in pixels.pixels_mut() {
            *colours = colours.map(|colour| by(colour.into(), (*alpha).into()).min(255) as u8);
        }
        DynamicImage::from(pixels)
    };
    if !image.has_alpha() {
        return resize(image);
    }
    weigh(resize(weigh(image, |colour, alpha| colour * alpha / 255)), |colour, alpha| colour * 255 / alpha.max(1))
}

/// As PNG or JPEG, which every server takes. PNG keeps the text of a screenshot sharp.
fn encode(image: DynamicImage, source: ImageFormat) -> ImageResult<(ImageFormat, Vec<u8>)> {
    let mut bytes = Vec::new();
    if source != ImageFormat::Jpeg {
        image.write_to(Cursor::new(&mut bytes), ImageFormat::Png)?;
        if bytes.len() <= MAX_BYTES {
            return Ok((ImageFormat::Png, bytes));
        }
    }
    let pixels = if image.has_alpha() { on_white(image) } else { image }.into_rgb8();
    // Only noise needs the lower ones.
    for quality in [JPEG_QUALITY, JPEG_QUALITY / 2, JPEG_QUALITY / 4] {
        bytes.clear();
        pixels.write_with_encoder(JpegEncoder::new_with_quality(&mut bytes, quality))?;
        if bytes.len() <= MAX_BYTES {
            break;
        }
    }
    Ok((ImageFormat::Jpeg, bytes))
}

fn on_white(image: DynamicImage) -> DynamicImage {
    let mut page = RgbaImage::from_pixel(image.width(), image.height(), Rgba([u8::MAX; 4]));
    imageops::overlay(&mut page, &image.into_rgba8(), 0, 0);
    page.into()
}
