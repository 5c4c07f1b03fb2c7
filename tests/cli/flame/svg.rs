//! The picture.

use super::inputs::{self, HOSTILE_NAMES, Stack, stack};
use crate::support::Workspace;
use roxmltree::{Document, Node};

struct Frame {
    tooltip: String,
    label: Option<String>,
    x: f64,
    y: f64,
    width: f64,
    colour: [u8; 3],
    is_hatched: bool,
}

struct Picture {
    heading: String,
    frames: Vec<Frame>,
    bytes: usize,
}

impl Picture {
    fn of(stacks: &[Stack]) -> Self {
        let workspace = Workspace::new();
        workspace.draw(stacks, "out.svg");
        Self::read(&workspace)
    }

    fn read(workspace: &Workspace) -> Self {
        let text = std::fs::read_to_string(workspace.path("out.svg")).unwrap();
        let document = Document::parse(&text).unwrap();
        let svg = document.root_element();
        assert!(svg.has_tag_name(("http://www.w3.org/2000/svg", "svg")));
        assert!(!svg.descendants().any(|node| node.has_tag_name("script")));
        let heading = children(svg, "text").filter_map(|line| line.text()).collect::<Vec<_>>().join("\n");
        Self { heading, frames: children(svg, "g").map(frame).collect(), bytes: text.len() }
    }

    #[track_caller]
    fn frame(&self, tooltip: &str) -> &Frame {
        let tooltips = || Vec::from_iter(self.frames.iter().map(|frame| &frame.tooltip));
        let found = self.frames.iter().find(|frame| frame.tooltip.starts_with(tooltip));
        found.unwrap_or_else(|| panic!("no {tooltip:?} in {:?}", tooltips()))
    }
}

fn children<'a, 'b>(parent: Node<'a, 'b>, tag: &'static str) -> impl Iterator<Item = Node<'a, 'b>> {
    parent.children().filter(move |child| child.has_tag_name(tag))
}

fn frame(group: Node) -> Frame {
    let text = |tag| Some(children(group, tag).next()?.text()?.to_string());
    let rect = children(group, "rect").next().unwrap();
    let [x, y, width] = ["x", "y", "width"].map(|name| rect.attribute(name).unwrap().parse().unwrap());
    let [_, colour @ ..] =
        u32::from_str_radix(&rect.attribute("fill").unwrap()[1..], 16).unwrap().to_be_bytes();
    let is_hatched = children(group, "rect").count() == 2;
    Frame { tooltip: text("title").unwrap(), label: text("text"), x, y, width, colour, is_hatched }
}

#[test]
fn frames_are_as_wide_as_their_share_and_stand_on_their_callers() {
    let picture = Picture::of(&inputs::small());
    assert!(picture.heading.contains("cpu: 1.00 s"), "{}", picture.heading);
    assert_eq!(picture.frames.len(), 9);
    let (all, main) = (picture.frame("all\n1.00 s (100.0%)"), picture.frame("main\n900.00 ms (90.0%)"));
    let render = picture.frame("render\n300.00 ms (30.0%)");
    assert!((render.width / all.width - 0.3).abs() < 0.001);
    assert!(((render.x - all.x) / all.width - 0.6).abs() < 0.001);
    assert!(render.y < main.y && main.y < all.y);
    assert_eq!(render.label.as_deref(), Some("render"));
    assert!(picture.frame("profiler_cut_stack\n100.00 ms (10.0%)\nThese stacks").is_hatched);
    assert!(!main.is_hatched);
}

#[test]
fn any_name_stays_text() {
    let mut stacks = inputs::hostile();
    stacks.extend([stack("x\u{fffe}\u{ffff}", 10), stack(&"<é".repeat(30_000), 10)]);
    let picture = Picture::of(&stacks);
    for (_, shown) in HOSTILE_NAMES {
        picture.frame(&format!("{shown}\n"));
    }
    picture.frame(r"x\u{fffe}\u{ffff}");
    let long = picture.frame("<é<é");
    assert!(long.tooltip.len() < 1000 && long.label.as_ref().unwrap().ends_with('…'));
}

#[test]
fn its_size_is_bounded() {
    let wide = Picture::of(&inputs::wide());
    wide.frame("a7\n10.00 s (10.0%)");
    assert_eq!(wide.frames.len(), 2 + 10 + 100 + 1000);

    let deep = Picture::of(&inputs::deep());
    assert_eq!(deep.frames.len(), 501);
    assert!(deep.heading.contains("deeper than 500"));

    let spiked = Picture::of(&[stack("main", 995), stack(&["thin"; 300].join(";"), 5)]);
    assert_eq!(spiked.frames.len(), 2 + 60);
    assert!(spiked.heading.contains("deeper than 60"));

    let towers = Vec::from_iter((0..1000).map(|n| stack(&format!("f{n}{}", ";g".repeat(50)), 1)));
    let crowded = Picture::of(&towers);
    assert_eq!(crowded.frames.len(), 10_000);
    assert!(crowded.heading.contains("10000 widest") && crowded.bytes < 2_000_000);
}

#[test]
fn an_empty_profile_says_so() {
    let picture = Picture::of(&[]);
    assert!(picture.frames.is_empty() && picture.heading.contains("There are no samples."));
}

#[test]
fn a_diff_is_red_where_time_grew_and_blue_where_it_shrank() {
    let workspace = Workspace::new();
    workspace.draw_diff(&inputs::before_and_after(), "out.svg");
    let picture = Picture::read(&workspace);
    assert!(picture.heading.contains("700.00 ms → 1.30 s (+600.00 ms, +85.7%)"), "{}", picture.heading);
    let redness = |tooltip| {
        let [red, _, blue] = picture.frame(tooltip).colour;
        i32::from(red) - i32::from(blue)
    };
    assert!(redness("grows\n100.00 ms → 900.00 ms (+800.00 ms, +800.0%)") > 100);
    assert!(redness("new\n0 → 100.00 ms (new)") > 100);
    assert!(redness("steady\n200.00 ms → 200.00 ms (no change)").abs() < 10);
    assert!((-100..-40).contains(&redness("shrinks\n200.00 ms → 100.00 ms (-100.00 ms, -50.0%)")));
    assert!(redness("gone\n200.00 ms → 0 (gone)") < -100);
    assert!(picture.frame("gone").width > 100.0);
}

#[test]
fn a_diff_refuses_other_formats_before_it_reads() {
    let outcome = Workspace::new().sigprof(&["diff", "absent", "absent", "-o", "out.png"]);
    assert!(!outcome.status.success() && outcome.stderr.contains(".html or .svg"), "{}", outcome.stderr);
}
