//! Drives a real Chromium through ChromeDriver.

use std::process::Command;

use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use phasegate_testbed::{Port, Process};
use serde_json::{Value, json};

use super::{Rig, eventually, tool};

/// The first three keep it off the network, and the rest off the screen.
const FLAGS: &str = "--disable-background-networking --disable-component-update --disable-quic \
                     --headless --disable-gpu --no-first-run --remote-debugging-pipe";

pub struct Browser {
    session: String,
    client: reqwest::Client,
    _driver: (Process, Port),
}

impl Browser {
    pub async fn start(rig: &Rig) -> Self {
        let port = Port::reserve().unwrap();
        let mut driver = rig
            .spawn_command("chromedriver", Command::new(tool("chromedriver")).arg(format!("--port={}", port.number())));
        driver.wait_for_port(&port).await.unwrap();
        let mut flags: Vec<_> = FLAGS.split_whitespace().map(str::to_owned).collect();
        flags.push(format!("--user-data-dir={}", rig.dir().join("chromium").display()));
        // Chromium refuses to start as root with its sandbox.
        flags.extend(rustix::process::geteuid().is_root().then(|| "--no-sandbox".into()));
        let options = json!({"goog:chromeOptions": {"binary": tool("chromium"), "args": flags}, "goog:loggingPrefs": {"browser": "SEVERE"}});
        let client = reqwest::Client::builder().no_proxy().build().unwrap();
        let mut browser = Self { session: format!("http://{port}/session"), client, _driver: (driver, port) };
        let session = browser.post("", json!({"capabilities": {"alwaysMatch": options}})).await.unwrap();
        browser.session += &format!("/{}", session["sessionId"].as_str().unwrap());
        browser.resize(1280, 900).await;
        browser
    }

    async fn post(&self, path: &str, body: Value) -> Result<Value, String> {
        let response = self.client.post(self.session.clone() + path).json(&body).send().await.unwrap();
        let (is_success, mut answer) = (response.status().is_success(), response.json::<Value>().await.unwrap());
        if is_success { Ok(answer["value"].take()) } else { Err(answer["value"]["message"].to_string()) }
    }

    async fn devtools(&self, command: &str, parameters: Value) -> Value {
        self.post("/goog/cdp/execute", json!({"cmd": command, "params": parameters})).await.unwrap()
    }

    pub async fn open(&self, url: &str) {
        self.post("/url", json!({"url": url})).await.unwrap();
    }

    pub async fn resize(&self, width: u32, height: u32) {
        let metrics = json!({"width": width, "height": height, "deviceScaleFactor": 1, "mobile": false});
        self.devtools("Emulation.setDeviceMetricsOverride", metrics).await;
    }

    /// The value of a JavaScript expression.
    pub async fn evaluate(&self, expression: &str) -> Value {
        self.post("/execute/sync", json!({"script": format!("return {expression}"), "args": []})).await.unwrap()
    }

    /// Waits until the visible text has all of these, and returns it. Runs of white space count as one space.
    pub async fn shows(&self, parts: &[&str]) -> String {
        eventually(&format!("the page to show {parts:?}"), async || {
            let text = self.evaluate(r"document.body.innerText.replace(/\s+/g, ' ')").await;
            let text = text.as_str().unwrap_or_default().to_owned();
            if parts.iter().all(|part| text.contains(part)) { Ok(text) } else { Err(text) }
        })
        .await
    }

    /// Clicks the link or button with this text or label: in the dialog, if one is open.
    pub async fn click(&self, text: &str) {
        let is_it =
            format!("(self::a or self::button) and (normalize-space()='{text}' or starts-with(@aria-label, '{text}'))");
        self.act(
            &format!("//*[{is_it} and boolean(ancestor::dialog[@open]) = boolean(//dialog[@open])]"),
            "click",
            json!({}),
        )
        .await;
    }

    /// Types into the field whose label starts so.
    pub async fn fill(&self, label: &str, text: &str) {
        let field = format!("//label[starts-with(normalize-space(), \"{label}\")]/*[self::input or self::textarea]");
        self.act(&field, "clear", json!({})).await;
        self.act(&field, "value", json!({"text": text})).await;
    }

    /// Presses keys on whatever has the focus. WebDriver has a private character for each key that types none.
    pub async fn press(&self, keys: &str) {
        let strokes = keys.chars().flat_map(|key| ["keyDown", "keyUp"].map(|kind| json!({"type": kind, "value": key})));
        let keyboard = json!({"type": "key", "id": "keyboard", "actions": Vec::from_iter(strokes)});
        self.post("/actions", json!({"actions": [keyboard]})).await.unwrap();
    }

    async fn act(&self, path: &str, action: &str, body: Value) {
        eventually(&format!("{path} to take a {action}"), async || {
            let found = self.post("/element", json!({"using": "xpath", "value": path})).await?;
            let id = found.as_object().and_then(|found| found.values().next()?.as_str()).unwrap_or_default();
            self.post(&format!("/element/{id}/{action}"), body.clone()).await
        })
        .await;
    }

    /// Fails if a script has thrown, if the page has broken its content policy, or if it is wider than the window. With
    /// `PHASEGATE_SCREENSHOTS`, it saves a picture in that folder.
    pub async fn check(&self, name: &str) {
        let logged = self.post("/se/log", json!({"type": "browser"})).await.unwrap();
        let errors: Vec<_> = logged.as_array().unwrap().iter().filter(|entry| entry["source"] != "network").collect();
        assert!(errors.is_empty(), "{name}: {errors:?}");
        assert_eq!(
            self.evaluate("document.documentElement.scrollWidth > innerWidth").await,
            false,
            "{name} is too wide"
        );
        if let Some(folder) = std::env::var_os("PHASEGATE_SCREENSHOTS") {
            let picture = self.devtools("Page.captureScreenshot", json!({})).await;
            let path = std::path::Path::new(&folder).join(format!("{name}.png"));
            std::fs::write(path, BASE64.decode(picture["data"].as_str().unwrap()).unwrap()).unwrap();
        }
    }
}
