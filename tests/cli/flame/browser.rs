//! Using a page as a person would: with the mouse and the keys, and by what is on the screen.

use super::devtools::DevTools;
use super::inputs::Stack;
use crate::support::Workspace;
use serde_json::{Value, json};

const ROW_HEIGHT: f64 = 19.0;

/// A point in the graph: a row, and a fraction of the width.
pub type Spot = (u32, f64);

/// When dropped, it fails the test if a page logged an error or asked for anything.
pub struct Browser {
    tools: DevTools,
    opened: Vec<String>,
}

impl Browser {
    /// With their page, `out.html`, open.
    pub fn showing(stacks: &[Stack]) -> (Workspace, Self) {
        let workspace = Workspace::new();
        workspace.draw(stacks, "out.html");
        let browser = Self::open(&workspace, "out.html");
        (workspace, browser)
    }

    pub fn open(workspace: &Workspace, file: &str) -> Self {
        let mut browser = Self { tools: DevTools::start(workspace), opened: Vec::new() };
        for method in ["Page.enable", "Runtime.enable", "Log.enable", "Network.enable"] {
            browser.tools.call(method, json!({}));
        }
        browser.resize(1000, 700, 1);
        browser.go_to(workspace, file);
        browser
    }

    pub fn go_to(&mut self, workspace: &Workspace, file: &str) {
        let (url, since) = (format!("file://{}", workspace.path(file).display()), self.tools.events.len());
        self.tools.call("Page.navigate", json!({"url": url}));
        self.tools.wait_for("Page.loadEventFired", since);
        self.opened.push(url);
    }

    pub fn resize(&mut self, width: u32, height: u32, ratio: u32) {
        let screen = json!({"width": width, "height": height, "deviceScaleFactor": ratio, "mobile": false});
        self.tools.call("Emulation.setDeviceMetricsOverride", screen);
        self.settle();
    }

    pub fn turn_dark(&mut self) {
        let features = json!({"features": [{"name": "prefers-color-scheme", "value": "dark"}]});
        self.tools.call("Emulation.setEmulatedMedia", features);
        self.settle();
    }

    /// Waits until the page has been drawn again.
    fn settle(&mut self) {
        self.evaluate("new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))");
    }

    #[track_caller]
    pub fn evaluate(&mut self, expression: &str) -> Value {
        let request = json!({"expression": expression, "returnByValue": true, "awaitPromise": true});
        let mut reply = self.tools.call("Runtime.evaluate", request);
        assert!(reply["exceptionDetails"].is_null(), "{expression}: {reply}");
        reply["result"]["value"].take()
    }

    /// The text of each match that is shown, with `|` between its children.
    pub fn texts(&mut self, selector: &str) -> Vec<String> {
        let texts = self.evaluate(&format!(
            "[...document.querySelectorAll({selector:?})]
                .filter((found) => (found.closest('select') ?? found).checkVisibility())
                .map((found) => [...found.childNodes].map((child) => child.textContent).join('|'))"
        ));
        serde_json::from_value(texts).unwrap()
    }

    pub fn text(&mut self, selector: &str) -> String {
        self.texts(selector).join("\n")
    }

    pub fn click(&mut self, selector: &str) {
        let point = self.evaluate(&format!(
            "{{ const found = document.querySelector({selector:?});
                found.scrollIntoView({{block: 'nearest'}});
                const box = found.getBoundingClientRect();
                [box.x + box.width / 2, box.y + box.height / 2] }}"
        ));
        self.mouse(&["mousePressed", "mouseReleased"], &point);
    }

    pub fn click_frame(&mut self, spot: Spot) {
        let point = self.point_of(spot);
        self.mouse(&["mousePressed", "mouseReleased"], &point);
    }

    pub fn tooltip_at(&mut self, spot: Spot) -> String {
        let point = self.point_of(spot);
        self.mouse(&["mouseMoved"], &point);
        self.text("#tooltip")
    }

    /// Red, green, blue and opacity, near the top of the row and so clear of its text.
    pub fn colour_at(&mut self, (row, across): Spot) -> [u8; 4] {
        let y = f64::from(row) * ROW_HEIGHT + 2.0;
        let pixel = self.evaluate(&format!(
            "{{ const copy = new OffscreenCanvas(1, 1).getContext('2d');
                copy.drawImage(canvas, -Math.round(canvas.width * {across}), -{y} * devicePixelRatio);
                [...copy.getImageData(0, 0, 1, 1).data] }}"
        ));
        serde_json::from_value(pixel).unwrap()
    }

    fn point_of(&mut self, (row, across): Spot) -> Value {
        let y = (f64::from(row) + 0.5) * ROW_HEIGHT;
        self.evaluate(&format!(
            "{{ const box = canvas.getBoundingClientRect();
                [box.x + box.width * {across}, box.y + {y} - graph.scrollTop] }}"
        ))
    }

    fn mouse(&mut self, kinds: &[&str], point: &Value) {
        for &kind in kinds {
            let button = if kind == "mouseMoved" { "none" } else { "left" };
            let event =
                json!({"type": kind, "x": point[0], "y": point[1], "button": button, "clickCount": 1});
            self.tools.call("Input.dispatchMouseEvent", event);
        }
    }

    /// `keys` are characters or the names of keys, with spaces between them.
    pub fn press(&mut self, keys: &str) {
        for key in keys.split(' ') {
            let (code, text) = match key {
                "Backspace" => (8, ""),
                "Tab" => (9, ""),
                "Enter" => (13, "\r"),
                "Escape" => (27, ""),
                "Home" => (36, ""),
                "ArrowLeft" => (37, ""),
                "ArrowUp" => (38, ""),
                "ArrowRight" => (39, ""),
                "ArrowDown" => (40, ""),
                character => (0, character),
            };
            for (kind, text) in [("keyDown", text), ("keyUp", "")] {
                let event = json!({"type": kind, "key": key, "windowsVirtualKeyCode": code, "text": text});
                self.tools.call("Input.dispatchKeyEvent", event);
            }
        }
    }

    /// Returns what the page says of the matches.
    pub fn search(&mut self, query: &str) -> String {
        self.press("/");
        self.tools.call("Input.insertText", json!({"text": query}));
        self.press("Enter");
        self.text("#matched")
    }

    /// Removes and returns the errors and the requests so far.
    pub fn take_complaints(&mut self) -> Vec<Value> {
        let is_complaint = |event: &Value| match event["method"].as_str() {
            Some("Runtime.exceptionThrown" | "Log.entryAdded" | "Runtime.consoleAPICalled") => true,
            Some("Network.requestWillBeSent") => {
                !self.opened.iter().any(|url| event["params"]["request"]["url"] == **url)
            }
            _ => false,
        };
        self.tools.events.drain(..).filter(is_complaint).collect()
    }
}

impl Drop for Browser {
    fn drop(&mut self) {
        let complaints = self.take_complaints();
        if std::thread::panicking() {
            eprintln!("the page reported: {complaints:?}");
        } else {
            assert!(complaints.is_empty(), "{complaints:?}");
        }
    }
}
