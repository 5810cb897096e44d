//! The text of a PDF, in the order in which its pages draw it.

use hayro_interpret::font::{Glyph, GlyphRun};
use hayro_interpret::hayro_cmap::BfString;
use hayro_interpret::hayro_syntax::{LoadPdfError, Pdf};
use hayro_interpret::kurbo::{Affine, BezPath, Point, Rect, Vec2};
use hayro_interpret::{
    BlendMode, ClipPath, Context, Device, DrawMode, DrawProps, Image, ImageDrawProps, InterpreterCache,
    InterpreterSettings, SoftMask, interpret_page,
};

use super::{MAX_TEXT_BYTES, Reading, too_much_text, unsupported};
use crate::chat::{Code, Failure, FileKind};

/// Every vendor that takes PDFs takes one within these. A larger one goes as text.
const MAX_WHOLE_PAGES: usize = 100;
const MAX_WHOLE_BYTES: usize = 10_000_000;
/// Glyphs are drawn in thousandths of the font's size.
const EM: f64 = 1000.0;
const LIGATURES: [&str; 7] = ["ff", "fi", "fl", "ffi", "ffl", "st", "st"];

pub(super) fn is_pdf(bytes: &[u8]) -> bool {
    bytes.trim_prefix("\u{feff}".as_bytes()).trim_ascii_start().starts_with(b"%PDF-")
}

pub(super) fn read(bytes: Vec<u8>) -> Result<Reading, Failure> {
    // One that opens without a password may still be encrypted, and vendors refuse that.
    let is_plain = bytes.len() <= MAX_WHOLE_BYTES && !bytes.windows(8).any(|word| word == b"/Encrypt");
    let pdf = Pdf::new(bytes).map_err(|error| match error {
        LoadPdfError::Decryption(_) => {
            Failure::new(Code::EncryptedFile, "is encrypted. Save a copy without its password, and attach that.")
        }
        LoadPdfError::Invalid => unsupported("is damaged, and cannot be read as a PDF."),
    })?;

    let (cache, mut text, mut has_text) = (InterpreterCache::new(), String::new(), false);
    for (number, page) in (1..).zip(pdf.pages().iter()) {
        let mut lines = Lines::default();
        let mut context = Context::new(
            Affine::IDENTITY,
            Rect::ZERO.inflate(1e5, 1e5),
            &cache,
            pdf.xref(),
            InterpreterSettings::default(),
        );
        interpret_page(page, &mut context, &mut lines);
        if lines.text.contains(char::is_alphanumeric) {
            text += &format!("[Page {number}]\n{}\n\n", lines.text.trim());
            has_text = true;
        } else {
            text += &format!("[Page {number} is blank or a scan, and cannot be shown to you.]\n\n");
        }
        if text.len() > MAX_TEXT_BYTES {
            return Err(too_much_text());
        }
    }
    text.truncate(if has_text { text.trim_end().len() } else { 0 });

    let pictures = Some(pdf.pages().len()).filter(|&pages| is_plain && pages <= MAX_WHOLE_PAGES).unwrap_or(0) as u64;
    if text.is_empty() && pictures == 0 {
        return Err(unsupported(
            "has only scanned pages, with no text. Run it through OCR, or attach pages as images.",
        ));
    }
    Ok(Reading { kind: FileKind::Pdf, media_type: "application/pdf".into(), text, pictures, converted: Vec::new() })
}

/// A PDF places glyphs. Spaces and line ends are told from the gaps between them.
#[derive(Default)]
struct Lines {
    text: String,
    /// Where the last glyph began and ended.
    last: Option<(Point, Point)>,
}

impl Lines {
    fn add(&mut self, glyph: &Glyph, placement: Affine) {
        let width = match glyph {
            Glyph::Outline(glyph) => glyph.advance_width(),
            Glyph::Type3(glyph) => glyph.advance_width(),
        };
        let start = placement * Point::ZERO;
        let end = placement * Point::new(width.map_or(EM / 2.0, f64::from), 0.0);
        if let Some((_, last_end)) = self.last.replace((start, end)) {
            // In the glyph's own frame, so turned text needs no case of its own.
            let Vec2 { x: gap, y: drop } = (Point::ZERO - placement.inverse() * last_end) / EM;
            match (gap, drop.abs()) {
                (_, 1.8..) => self.separate("\n\n"),
                (_, 0.7..) => self.separate("\n"),
                (0.15.. | ..-2.0, _) if !self.text.ends_with(char::is_whitespace) => self.separate(" "),
                _ => {}
            }
        }
        match glyph.as_unicode() {
            Some(BfString::Char(' ')) if self.text.ends_with(char::is_whitespace) => {}
            Some(BfString::Char(c @ 'ﬀ'..='ﬆ')) => self.text += LIGATURES[c as usize - 'ﬀ' as usize],
            Some(BfString::Char(c)) if !c.is_control() => self.text.push(c),
            Some(BfString::String(letters)) => self.text += &letters,
            _ => self.text.push(char::REPLACEMENT_CHARACTER),
        }
    }

    fn separate(&mut self, separator: &str) {
        self.text.truncate(self.text.trim_end().len());
        self.text += separator;
    }
}

impl Device<'_> for Lines {
    fn draw_glyph_run(&mut self, run: &GlyphRun<'_, '_>, props: DrawProps<'_>, mode: &DrawMode) {
        // Text that is both filled and outlined is drawn twice.
        let end = run.glyphs().last().map(|glyph| props.transform * glyph.transform() * Point::ZERO);
        if !matches!(mode, DrawMode::Stroke(_)) || end != self.last.map(|(start, _)| start) {
            run.glyphs().iter().for_each(|glyph| self.add(glyph, props.transform * glyph.transform()));
        }
    }

    fn draw_path(&mut self, _: &BezPath, _: DrawProps<'_>, _: &DrawMode) {}
    fn draw_image(&mut self, _: Image<'_, '_>, _: ImageDrawProps<'_>) {}
    fn push_clip_path(&mut self, _: &ClipPath) {}
    fn pop_clip(&mut self) {}
    fn push_transparency_group(&mut self, _: f32, _: Option<SoftMask<'_>>, _: BlendMode, _: bool, _: bool) {}
    fn pop_transparency_group(&mut self) {}
}
