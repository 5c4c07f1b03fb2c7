//! Flame graphs, as an XML parser and a real browser see them.

mod browser;
mod devtools;
mod inputs;
mod page;
mod page_limits;
mod svg;
