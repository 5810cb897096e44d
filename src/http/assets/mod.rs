//! The page's wasm, script, styles and icon. They are open to all: the sign-in page needs them.

#[cfg(feature = "embed")]
mod embedded;
#[cfg(not(feature = "embed"))]
mod on_disk;

#[cfg(feature = "embed")]
pub use embedded::{ROOT, routes};
#[cfg(not(feature = "embed"))]
pub use on_disk::{ROOT, routes};
