//! The page's controls, in Chromium.

use super::browser::Browser;
use super::inputs::{self, Stack, stack};
use crate::support::Workspace;

/// They share a browser, which is slow to start.
#[test]
fn a_profile_can_be_explored() {
    let (workspace, mut page) = Browser::showing(&inputs::small());
    for part in [zoom_by_mouse, zoom_by_keys, search, invert, sort_the_table, change_the_screen] {
        part(&mut page);
        page.go_to(&workspace, "out.html");
    }
}

fn zoom_by_mouse(page: &mut Browser) {
    assert_eq!(page.text("#summary"), "cpu: 1.00 s");
    assert!(page.texts("select").is_empty());
    assert_eq!(page.tooltip_at((2, 0.1)), "parse|600.00 ms (60.0%)");
    assert_eq!(page.tooltip_at((3, 0.5)), "");
    assert!(page.tooltip_at((1, 0.95)).ends_with("(10.0%)|These stacks did not reach their root."));
    let ([red, _, blue, _], [marker_red, _, marker_blue, _]) =
        (page.colour_at((1, 0.5)), page.colour_at((1, 0.95)));
    assert!(red - blue > 100 && marker_red.abs_diff(marker_blue) < 10);

    page.click_frame((2, 0.7));
    assert_eq!(page.text("#selected"), "render|300.00 ms (30.0%)");
    assert_eq!(page.tooltip_at((3, 0.1)), "copy|250.00 ms (25.0%)");
    assert_eq!([page.colour_at((3, 0.8))[3], page.colour_at((3, 0.86))[3]], [255, 0]);
    page.click_frame((1, 0.5));
    assert_eq!(page.tooltip_at((2, 0.65)), "parse|600.00 ms (60.0%)");
    page.click("#reset");
    assert_eq!(page.tooltip_at((2, 0.65)), "render|300.00 ms (30.0%)");
}

fn zoom_by_keys(page: &mut Browser) {
    page.press("ArrowDown ArrowDown ArrowRight");
    assert_eq!(page.text("#selected b"), "render");
    page.press("Enter ArrowUp ArrowUp ArrowDown ArrowDown");
    assert_eq!(page.text("#selected b"), "render");
    assert!(page.tooltip_at((2, 0.1)).starts_with("render"));
    page.press("ArrowLeft");
    assert!(page.tooltip_at((2, 0.95)).starts_with("parse"));
    page.press("Backspace");
    assert!(page.tooltip_at((2, 0.95)).starts_with("render"));
    page.press("Escape");
    assert!(page.tooltip_at((2, 0.95)).starts_with("orphan"));
}

fn search(page: &mut Browser) {
    let plain = page.colour_at((2, 0.3));
    page.press("/ P a r");
    assert_eq!(page.text("#matched"), "Matched 600.00 ms (60.0%)");
    assert_eq!(page.texts("td button"), ["parse"]);
    assert_ne!(page.colour_at((2, 0.3)), plain);
    assert!(page.colour_at((2, 0.8))[3] < 128);
    page.press("Escape");
    assert_eq!((page.text("#matched"), page.colour_at((2, 0.3))), (String::new(), plain));

    assert_eq!(page.search("/^(parse|copy)$/"), "Matched 850.00 ms (85.0%)");
    assert_eq!(page.search("p.rse("), "No match");
    assert_eq!(page.search("/(/"), "Not a valid regular expression");
}

fn invert(page: &mut Browser) {
    page.click("#invert");
    assert_eq!(page.tooltip_at((1, 0.1)), "copy|650.00 ms (65.0%)");
    assert_eq!(page.tooltip_at((2, 0.5)), "render|250.00 ms (25.0%)");
    assert_eq!(page.tooltip_at((4, 0.1)), "main|400.00 ms (40.0%)");
    page.press("i");
    assert_eq!(page.tooltip_at((1, 0.1)), "main|900.00 ms (90.0%)");
}

fn sort_the_table(page: &mut Browser) {
    let rows = page.texts("tbody tr");
    assert_eq!(rows[..2], ["650.00 ms|65.0%|650.00 ms|65.0%|copy", "200.00 ms|20.0%|600.00 ms|60.0%|parse"]);
    page.click("th:nth-child(3) button");
    assert_eq!(page.texts("td button"), ["main", "copy", "parse", "render", "orphan", "profiler_cut_stack"]);
    page.press("Enter");
    assert_eq!(page.texts("td button")[5], "main");
    page.press("Tab Tab Enter");
    assert_eq!(page.texts("td button"), ["copy", "main", "orphan", "parse", "profiler_cut_stack", "render"]);
    page.press("Tab Enter");
    assert_eq!(page.text("#matched"), "Matched 650.00 ms (65.0%)");
}

fn change_the_screen(page: &mut Browser) {
    page.resize(500, 600, 2);
    assert_eq!(page.evaluate("canvas.clientWidth < 500 && canvas.width === 2 * canvas.clientWidth"), true);
    assert!(page.tooltip_at((2, 0.7)).starts_with("render"));
    let light = page.colour_at((2, 0.7));
    page.turn_dark();
    assert!(page.colour_at((2, 0.7))[0] < light[0] - 50);
}

#[test]
fn processes_and_threads_can_be_picked() {
    let run = |process: &str, pid, thread: &str, tid, milliseconds| Stack {
        process: Some((process.into(), pid)),
        thread: Some((thread.into(), tid)),
        ..stack(&format!("main;in_{thread}"), milliseconds)
    };
    let mut stacks = Vec::from_iter((100..400).map(|pid| run("cc1", pid, "cc1", pid, 2)));
    stacks.extend([run("ld", 7, "ld", 7, 100), run("ld", 7, "pool", 8, 180), run("ld", 7, "pool", 9, 120)]);
    let (_workspace, mut page) = Browser::showing(&stacks);
    let options = page.texts("#process option");
    assert_eq!(
        options[..4],
        ["All processes (301)", "cc1 × 300 · 60.0%", "ld (7) · 40.0%", "cc1 (100) · 0.2%"]
    );

    page.press("/ Tab ArrowDown");
    assert_eq!(page.text("#summary"), "cpu: 600.00 ms of 1.00 s (60.0%)");
    assert_eq!(page.tooltip_at((2, 0.9)), "in_cc1|600.00 ms (100.0%)");
    assert_eq!(page.texts("td button"), ["in_cc1", "main"]);
    page.press("ArrowDown");
    let threads =
        ["All threads (3)", "pool × 2 · 75.0%", "pool (8) · 45.0%", "pool (9) · 30.0%", "ld (7) · 25.0%"];
    assert_eq!(page.texts("#thread option"), threads);
    page.press("Tab ArrowDown");
    assert_eq!(page.tooltip_at((2, 0.5)), "in_pool|300.00 ms (100.0%)");
    page.press("ArrowDown");
    assert_eq!(page.tooltip_at((2, 0.6)), "in_pool|180.00 ms (100.0%)");
    page.press("Home");
    assert_eq!(page.text("#summary"), "cpu: 400.00 ms of 1.00 s (40.0%)");
}

#[test]
fn a_diff_shows_what_grew_shrank_and_vanished() {
    let workspace = Workspace::new();
    workspace.draw_diff(&inputs::before_and_after(), "out.html");
    let mut page = Browser::open(&workspace, "out.html");
    assert_eq!(page.text("#summary"), "cpu: 700.00 ms → 1.30 s (+600.00 ms, +85.7%)");
    for (across, tooltip, redness) in [
        (0.3, "grows|100.00 ms → 900.00 ms (+800.00 ms, +800.0%)", 100..255),
        (0.6, "steady|200.00 ms → 200.00 ms (no change)", -10..10),
        (0.8, "shrinks|200.00 ms → 100.00 ms (-100.00 ms, -50.0%)", -100..-40),
        (0.9, "gone|200.00 ms → 0 (gone)", -255..-100),
        (0.98, "new|0 → 100.00 ms (new)", 100..255),
    ] {
        assert_eq!(page.tooltip_at((2, across)), tooltip);
        let [red, _, blue, _] = page.colour_at((2, across)).map(i32::from);
        assert!(redness.contains(&(red - blue)), "{tooltip}: {red}, {blue}");
    }
    assert_eq!(page.texts("td button"), ["grows", "gone", "new", "shrinks", "main", "steady"]);
    assert_eq!(page.texts("tbody tr")[1], "-200.00 ms|200.00 ms|0|-200.00 ms|200.00 ms|0|gone");
    page.press("i");
    assert_eq!(page.tooltip_at((2, 0.9)), "main|200.00 ms → 0 (gone)");
    assert_eq!(page.search("/^g/"), "Matched 300.00 ms → 900.00 ms (+600.00 ms, +200.0%)");
}
