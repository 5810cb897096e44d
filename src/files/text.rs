//! Text and source files.

use super::{MAX_TEXT_BYTES, Reading, too_much_text, unsupported};
use crate::chat::{Failure, FileKind};

pub(super) fn read(bytes: &[u8]) -> Result<Reading, Failure> {
    // A byte order mark makes this read UTF-16.
    let (text, _, is_malformed) = encoding_rs::UTF_8.decode(bytes);
    if text.contains('\0') {
        return Err(unsupported(
            "is of a kind that cannot be attached. Save it as PDF or UTF-8 text, or as PNG, JPEG, GIF or WebP.",
        ));
    }
    if is_malformed {
        return Err(unsupported("is not in UTF-8, so some characters would be lost. Save it as UTF-8."));
    }
    if text.trim().is_empty() {
        return Err(unsupported("is empty."));
    }
    let text = text.replace("\r\n", "\n").replace('\r', "\n");
    if text.len() > MAX_TEXT_BYTES {
        return Err(too_much_text());
    }
    let media_type = "text/plain; charset=utf-8".into();
    Ok(Reading { kind: FileKind::Text, media_type, text, pictures: 0, converted: Vec::new() })
}
