//! Uploading, reading, serving and deleting files.

use brooklet::chat::FileInfo;
use brooklet::chat::team::OWNER;
use brooklet::files::MAX_TEXT_BYTES;
use brooklet::store::{UNSENT_LIFETIME, now_ms};
use image::{ImageEncoder, ImageFormat};
use serde_json::json;

use crate::harness::samples::{SCAN, page, pdf, picture, png};
use crate::harness::{App, chat_path, refusal};

async fn text_of(app: &App, name: &str, bytes: impl Into<Vec<u8>>) -> String {
    app.server.app.store.file_text(OWNER, &app.attach(name, bytes).await).await.unwrap()
}

async fn served(app: &App, id: &str) -> Vec<u8> {
    app.get(&format!("/api/files/{id}")).await.bytes().await.unwrap().into()
}

#[tokio::test]
async fn a_photo_is_turned_upright_scaled_and_loses_its_location() {
    let app = App::start().await;
    // Big-endian TIFF with one entry, orientation 6, and something that must not survive.
    let exif = b"Exif\0\0MM\0*\0\0\0\x08\0\x01\x01\x12\0\x03\0\0\0\x01\0\x06\0\0\0\0\0\0GPS 37.5665N";
    let plain = picture(4000, 40, ImageFormat::Jpeg);
    let photo = [&plain[..2], &[0xff, 0xe1, 0, exif.len() as u8 + 2], exif, &plain[2..], b"GPS again"].concat();
    let bytes = served(&app, &app.attach("IMG_1.JPG", photo).await).await;
    assert!(!bytes.windows(4).any(|word| word == b"Exif" || word == b"GPS "));
    let image = image::load_from_memory_with_format(&bytes, ImageFormat::Jpeg).unwrap().into_rgb8();
    assert_eq!(image.dimensions(), (20, 2000));
    assert!(image[(10, 10)][0] > 200 && image[(10, 1990)][2] > 200);
}

#[tokio::test]
async fn a_webp_is_turned_upright_with_or_without_jpegs_prefix() {
    let app = App::start().await;
    for prefix in [&b""[..], b"Exif\0\0"] {
        let mut webp = Vec::new();
        let mut encoder = image::codecs::webp::WebPEncoder::new_lossless(&mut webp);
        let turned = b"MM\0*\0\0\0\x08\0\x01\x01\x12\0\x03\0\0\0\x01\0\x06\0\0\0\0\0\0";
        encoder.set_exif_metadata([prefix, turned].concat()).unwrap();
        image::RgbImage::new(6, 2).write_with_encoder(encoder).unwrap();
        let bytes = served(&app, &app.attach("a.webp", webp).await).await;
        assert_eq!(image::load_from_memory(&bytes).unwrap().into_rgb8().dimensions(), (2, 6));
    }
}

#[tokio::test]
async fn other_images_become_png_whatever_their_name() {
    let app = App::start().await;
    for format in [ImageFormat::Png, ImageFormat::Gif, ImageFormat::WebP] {
        let bytes = served(&app, &app.attach("notes.txt", picture(6, 2, format)).await).await;
        let image = image::load_from_memory_with_format(&bytes, ImageFormat::Png).unwrap().into_rgb8();
        assert_eq!((image.dimensions(), image[(5, 1)].0), ((6, 2), [0, 0, 255]));
    }
}

#[tokio::test]
async fn scaling_keeps_the_colour_of_lines_on_a_clear_ground() {
    let (app, mut png) = (App::start().await, std::io::Cursor::new(Vec::new()));
    let pixel = |x, _| image::Rgba(if x % 3 == 0 { [0, 0, 0, 255] } else { [255, 255, 255, 0] });
    image::RgbaImage::from_fn(6000, 9, pixel).write_to(&mut png, ImageFormat::Png).unwrap();
    let bytes = served(&app, &app.attach("a.png", png.into_inner()).await).await;
    assert_eq!(image::load_from_memory(&bytes).unwrap().into_rgba8()[(1000, 1)].0, [0, 0, 0, 85]);
}

#[tokio::test]
async fn text_reads_the_same_however_it_was_saved() {
    let app = App::start().await;
    let clean = "GIF89a is a format.\n한글 🙂\n";
    let utf16 =
        |bytes: fn(u16) -> [u8; 2]| format!("\u{feff}{clean}").encode_utf16().flat_map(bytes).collect::<Vec<_>>();
    let windows = format!("\u{feff}{}", clean.replace('\n', "\r\n"));
    for bytes in [
        clean.into(),
        windows.into(),
        clean.replace('\n', "\r").into(),
        utf16(u16::to_le_bytes),
        utf16(u16::to_be_bytes),
    ] {
        assert_eq!(text_of(&app, "a.TXT", bytes.clone()).await, clean);
        assert_eq!(served(&app, &app.attach("a", bytes.clone()).await).await, bytes);
    }
}

#[tokio::test]
async fn a_pdfs_words_lines_and_pages_are_told_apart() {
    let app = App::start().await;
    let first =
        "BT /F 12 Tf 14 TL 72 700 Td [(K) 20 (ern) -10 (ed) -280 (words)] TJ (Caf\\351) ' 0 -40 Td 2 Tr (Bold) Tj ET";
    let turned = "BT /F 12 Tf 0 1 -1 0 99 99 Tm [(Turned) -300 (text)] TJ ET";
    let text = text_of(&app, "a.pdf", pdf(&[first, SCAN, turned], "")).await;
    assert_eq!(
        text,
        "[Page 1]\nKerned words\nCafé\n\nBold\n\n[Page 2 is blank or a scan, and cannot be shown to you.]\n\n[Page 3]\nTurned text"
    );
}

#[tokio::test]
async fn a_file_that_cannot_be_used_is_refused_with_its_cause() {
    let app = App::start().await;
    let hash = "ab".repeat(32);
    let locked = format!("/ID [<01> <01>] /Encrypt << /Filter /Standard /V 1 /R 2 /P -4 /O <{hash}> /U <{hash}> >>");
    let mut vast = picture(1, 1, ImageFormat::Gif);
    vast[6..10].fill(0xff);
    for (bytes, expected, cause) in [
        (b"PK\x03\x04\x14\0".to_vec(), "unsupported_file", "of a kind that cannot"),
        (b"\0\0\0\x18ftypheic".to_vec(), "unsupported_file", "PNG, JPEG"),
        (b"caf\xe9".to_vec(), "unsupported_file", "not in UTF-8"),
        (b"\xef\xbb\xbf\r\n".to_vec(), "unsupported_file", "is empty"),
        (png()[..40].to_vec(), "unsupported_file", "damaged"),
        (b"%PDF-1.7 and no more".to_vec(), "unsupported_file", "damaged"),
        (pdf(&[&page("Secret")], &locked), "encrypted_file", "is encrypted"),
        (pdf(&[SCAN; 101], ""), "unsupported_file", "only scanned pages"),
        (vast, "too_large", "megapixels"),
        (vec![b'x'; MAX_TEXT_BYTES + 1], "too_large", "over 4 MB of text"),
        (vec![b'x'; FileInfo::MAX_BYTES + 1], "too_large", "over 25 MB"),
    ] {
        let (status, code, message) = refusal(app.upload("it", bytes).await).await;
        assert!(
            matches!(status, 413 | 415) && code == expected && message.contains(cause),
            "{cause}: {code} {message}"
        );
    }
}

#[tokio::test]
async fn no_file_is_served_as_a_page_and_no_name_leaves_its_header() {
    let app = App::start().await;
    for (bytes, media_type, disposition) in [
        (
            b"<svg xmlns='http://www.w3.org/2000/svg' onload='window.hit=1'/>".to_vec(),
            "text/plain; charset=utf-8",
            "inline",
        ),
        (b"<!doctype html><script>window.hit=1</script>".to_vec(), "text/plain; charset=utf-8", "inline"),
        (pdf(&[&page("a")], ""), "application/pdf", "attachment"),
    ] {
        let id = app.attach("C:\\up\\../a\"\r\n;\u{202e}한.svg", bytes).await;
        let response = app.get(&format!("/api/files/{id}")).await;
        let header = |name| response.headers()[name].to_str().unwrap();
        assert_eq!([header("content-type"), header("x-content-type-options")], [media_type, "nosniff"]);
        assert_eq!(header("content-disposition"), format!("{disposition}; filename*=UTF-8''a%22%3B%ED%95%9C%2Esvg"));
        assert!(header("content-security-policy").starts_with("sandbox; default-src 'none'"));
    }
}

#[tokio::test]
async fn a_file_outlives_a_restart_and_goes_with_the_last_chat_that_has_it() {
    let app = App::start().await;
    let (sent, unsent) = (app.attach("a.txt", "sent").await, app.attach("b.txt", "unsent").await);
    let request = json!({ "files": [sent] });
    let first = app.exchange(request.clone(), "Yes").await;
    assert_eq!(app.conversation(&first).await["title"], "a.txt");
    let app = app.restart(&[]).await;
    let (mut running, call) = app.ask(request).await;
    let exists = async |id: &str| app.get(&format!("/api/files/{id}")).await.status() == 200;

    app.delete(&format!("/api/files/{sent}")).await;
    app.server.app.store.purge(now_ms() + UNSENT_LIFETIME.as_millis() as i64 + 1).await.unwrap();
    assert_eq!([exists(&sent).await, exists(&unsent).await], [true, false]);

    for (start, is_left) in [(&first, true), (&running.start, false)] {
        app.delete(&chat_path(start, "?forever=true")).await;
        assert_eq!(exists(&sent).await, is_left);
    }
    call.closed().await;
    assert_eq!(running.rest().await["status"], "stopped");
    assert_eq!(app.post("/api/chat/stream", json!({ "files": [sent] })).await.status(), 404);
    assert_eq!(app.json("/api/conversations").await["conversations"], json!([]));
}
