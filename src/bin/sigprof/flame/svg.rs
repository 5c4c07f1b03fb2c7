//! The flame graph as a picture. It has no script, so it reads the same in an `<img>`.

use super::graph::Graph;
use super::svg_layout::{Frame, Layout, MAX_FRAMES};
use super::svg_paint;
use crate::aggregate::{CallTree, NodeId};
use crate::profile::flame::MARKERS;
use crate::terminal::{percent, printable, quantity};
use anyhow::Result;
use std::io::Write;

const WIDTH: usize = 1200;
const MARGIN: usize = 12;
const HEADING_HEIGHT: usize = 72;
const ROW_HEIGHT: usize = 17;
/// Of the monospace font at 11 pixels.
const CELL_WIDTH: f64 = 6.65;
const TOOLTIP_CELLS: usize = 400;

pub fn write(graph: &Graph, out: &mut dyn Write) -> Result<()> {
    let layout = Layout::of(graph);
    let rows = layout.frames.last().map_or(0, |frame| frame.depth + 1);
    let height = HEADING_HEIGHT + rows * ROW_HEIGHT + MARGIN;
    let (title, summary, notes) = (graph.title(), escape(&summary(graph)), notes(graph, &layout));
    writeln!(
        out,
        r##"<?xml version="1.0" encoding="UTF-8"?>
<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{height}" viewBox="0 0 {WIDTH} {height}" font-family="monospace" font-size="11" fill="#1c1c22">
<defs><pattern id="marker" width="6" height="6" patternUnits="userSpaceOnUse" patternTransform="rotate(45)"><rect width="2" height="6" fill-opacity="0.16"/></pattern></defs>
<rect width="100%" height="100%" fill="#ffffff"/>
<text x="{MARGIN}" y="26" font-family="sans-serif" font-size="16" font-weight="bold">{title}</text>
<text x="{MARGIN}" y="45" font-family="sans-serif" font-size="13">{summary}</text>
<text x="{MARGIN}" y="62" font-family="sans-serif" fill="#5c5c68">{notes}</text>"##
    )?;
    for frame in &layout.frames {
        write_frame(graph, frame, height - MARGIN - (frame.depth + 1) * ROW_HEIGHT, out)?;
    }
    Ok(writeln!(out, "</svg>")?)
}

fn write_frame(graph: &Graph, frame: &Frame, y: usize, out: &mut dyn Write) -> Result<()> {
    let scale = (WIDTH - 2 * MARGIN) as f64 / graph.tree.node(CallTree::ROOT).total as f64;
    let x = MARGIN as f64 + frame.start as f64 * scale;
    let width = graph.tree.node(frame.node).total as f64 * scale;
    let name = graph.name_of(frame.node);
    let meaning = MARKERS.iter().find(|(marker, _)| *marker == name).map(|(_, meaning)| meaning);
    let fill = if graph.is_diff() {
        let (before, after) = graph.before_and_after(frame.node);
        svg_paint::of_change(before, after)
    } else if meaning.is_some() || frame.node == CallTree::ROOT {
        svg_paint::NEUTRAL.into()
    } else {
        svg_paint::of_name(name)
    };

    let name = shorten(name, TOOLTIP_CELLS);
    write!(out, "<g><title>{}\n{}", escape(&name), amount(graph, frame.node))?;
    if let Some(meaning) = meaning {
        write!(out, "\n{meaning}")?;
    }
    let gap = (width / 4.0).min(0.75);
    let place = format!(r#"x="{x:.2}" y="{y}" width="{:.2}" height="{}""#, width - gap, ROW_HEIGHT - 1);
    write!(out, r#"</title><rect {place} fill="{fill}"/>"#)?;
    if meaning.is_some() {
        write!(out, r#"<rect {place} fill="url(#marker)"/>"#)?;
    }
    let cells = ((width - 6.0) / CELL_WIDTH) as usize;
    if cells >= 3 {
        let slant = if meaning.is_some() { r#" font-style="italic""# } else { "" };
        let label = escape(&shorten(&name, cells));
        write!(out, r#"<text x="{:.2}" y="{}"{slant}>{label}</text>"#, x + 3.0, y + 12)?;
    }
    Ok(writeln!(out, "</g>")?)
}

fn amount(graph: &Graph, node: NodeId) -> String {
    let show = |value| quantity(value, &graph.metric.unit);
    let (before, after) = graph.before_and_after(node);
    if !graph.is_diff() {
        return format!("{} ({})", show(after), percent(after, graph.tree.node(CallTree::ROOT).total));
    }
    let (sign, change) = (if after < before { '-' } else { '+' }, before.abs_diff(after));
    let verdict = match (before, after) {
        _ if change == 0 => "no change".into(),
        (0, _) => "new".into(),
        (_, 0) => "gone".into(),
        _ => format!("{sign}{}, {sign}{}", show(change), percent(change, before)),
    };
    format!("{} → {} ({verdict})", show(before), show(after))
}

fn summary(graph: &Graph) -> String {
    let metric = shorten(&graph.metric.name, 60);
    match graph.tree.node(CallTree::ROOT).total {
        0 => "There are no samples.".into(),
        _ if graph.is_diff() => format!("{metric}: {}", amount(graph, CallTree::ROOT)),
        total => format!("{metric}: {}", quantity(total, &graph.metric.unit)),
    }
}

fn notes(graph: &Graph, layout: &Layout) -> String {
    let notes = [
        graph.is_diff().then(|| "Red grew and blue shrank. A frame's width is before plus after.".into()),
        layout.cut_at_depth.map(|depth| format!("Frames deeper than {depth} are left out.")),
        layout.is_too_large.then(|| format!("Only the {MAX_FRAMES} widest frames are drawn.")),
    ];
    notes.into_iter().flatten().collect::<Vec<String>>().join(" ")
}

/// Printable, and at most `cells` wide. Any character beyond ASCII may take two.
fn shorten(text: &str, cells: usize) -> String {
    let text = &text[..text.ceil_char_boundary(4 * cells + 1)];
    let text = printable(text).replace('\u{fffe}', r"\u{fffe}").replace('\u{ffff}', r"\u{ffff}");
    let cells_of = |character: char| if character.is_ascii() { 1 } else { 2 };
    if text.chars().map(cells_of).sum::<usize>() <= cells {
        return text;
    }
    let mut used = 1;
    let fits = |&character: &char| {
        used += cells_of(character);
        used <= cells
    };
    text.chars().take_while(fits).chain(['…']).collect()
}

/// For the content of an element. `shorten` has spelled out the characters that XML forbids.
fn escape(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;")
}
