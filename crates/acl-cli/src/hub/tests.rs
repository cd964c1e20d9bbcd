//! Downloads from a server on the loopback interface.

use std::io::{BufRead, BufReader};
use std::net::TcpListener;
use std::sync::mpsc::{self, Receiver};
use std::thread;

use tempfile::TempDir;

use super::*;

/// The hash is that of the first example in FIPS 180.
const FILE: PinnedFile = PinnedFile {
    repository: "owner/model",
    commit: "c0ffee",
    name: "config.json",
    bytes: 3,
    sha256: "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad",
};
const WHOLE: &str = "200 OK\r\nContent-Length: 3\r\n\r\nabc";
/// The server leaves the connection open after this one.
const STALLED: &str = "200 OK\r\nContent-Length: 3\r\n\r\na";

/// The address of a server that gives these replies in turn, and the requests that it gets.
fn serve(replies: &[&str]) -> (String, Receiver<String>) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let endpoint = format!("http://{}", listener.local_addr().unwrap());
    let replies = Vec::from_iter(replies.iter().map(|&reply| reply.to_owned()));
    let (log, requests) = mpsc::channel();
    thread::spawn(move || {
        for (reply, stream) in replies.into_iter().zip(listener.incoming().flatten()) {
            let mut lines = BufReader::new(&stream).lines().map_while(Result::ok);
            _ = log.send(lines.by_ref().take_while(|line| !line.is_empty()).collect());
            let closing = reply.replacen("\r\n", "\r\nConnection: close\r\n", 1);
            write!(&stream, "HTTP/1.1 {closing}").unwrap();
            if reply == STALLED {
                lines.next();
            }
        }
    });
    (endpoint, requests)
}

fn hub(home: &TempDir, variables: &[(&str, &str)]) -> Hub {
    let variable = |name: &str| variables.iter().find(|it| it.0 == name).map(|it| it.1.into());
    Hub::new(variable, Some(home.path().into())).unwrap()
}

fn fetch(home: &TempDir, variables: &[(&str, &str)]) -> Result<String, String> {
    let path = hub(home, variables).fetch(&FILE).map_err(|error| format!("{error:#}"))?;
    Ok(fs::read_to_string(path).unwrap())
}

fn snapshot(home: &TempDir) -> PathBuf {
    home.path().join(".cache/huggingface/hub/models--owner--model/snapshots/c0ffee")
}

#[test]
fn the_pinned_revision_is_downloaded_once_into_the_usual_layout() {
    let (home, (endpoint, requests)) = (TempDir::new().unwrap(), serve(&[WHOLE]));
    for _ in 0..2 {
        assert_eq!(fetch(&home, &[("HF_ENDPOINT", &format!("{endpoint}/"))]).unwrap(), "abc");
    }
    assert!(requests.recv().unwrap().starts_with("GET /owner/model/resolve/c0ffee/config.json "));
    assert!(snapshot(&home).join("config.json").is_file());
}

#[test]
fn a_bad_download_is_named_and_not_kept() {
    for (reply, cause) in [
        ("200 OK\r\n\r\nabd", "its SHA-256 hash is a52d159f"),
        ("200 OK\r\n\r\nab", "received 2 bytes instead of 3"),
        ("200 OK\r\n\r\nabcd", "more than its 3 bytes"),
        ("200 OK\r\nContent-Length: 3\r\n\r\nab", "body"),
        ("404 Not Found\r\n\r\nabc", "404"),
        (STALLED, "timed out"),
    ] {
        let (home, (endpoint, _)) = (TempDir::new().unwrap(), serve(&[reply]));
        let seconds = if reply == STALLED { "1" } else { "60" };
        let variables = [("HF_ENDPOINT", &*endpoint), ("HF_HUB_DOWNLOAD_TIMEOUT", seconds)];
        let message = fetch(&home, &variables).unwrap_err();
        assert!(
            message.contains(&format!("from {endpoint}")) && message.contains(cause),
            "{message}"
        );
        assert_eq!(fs::read_dir(snapshot(&home)).map_or(0, Iterator::count), 0);
    }
}

#[test]
fn offline_only_the_cache_is_read() {
    let (home, (endpoint, requests)) = (TempDir::new().unwrap(), serve(&[WHOLE]));
    let offline = |value| fetch(&home, &[("HF_ENDPOINT", &endpoint), ("HF_HUB_OFFLINE", value)]);
    for value in ["1", "true", "Yes", "ON"] {
        assert!(offline(value).unwrap_err().contains("HF_HUB_OFFLINE"));
    }
    assert!(requests.try_recv().is_err());
    assert_eq!(["0", "1"].map(|value| offline(value).unwrap()), ["abc"; 2]);
}

#[test]
fn the_token_goes_to_the_hub_alone() {
    let (home, (storage, downloads)) = (TempDir::new().unwrap(), serve(&[WHOLE]));
    let redirect = |to: &str| format!("302 Found\r\nLocation: {to}/blob\r\n\r\n");
    let (endpoint, requests) = serve(&[&redirect(""), &redirect(&storage)]);
    let variables = [("HF_ENDPOINT", &*endpoint), ("HF_TOKEN", "made-up\n")];
    assert_eq!(fetch(&home, &variables).unwrap(), "abc");
    for _ in 0..2 {
        assert!(requests.recv().unwrap().contains("authorization: Bearer made-up"));
    }
    assert!(!downloads.recv().unwrap().contains("made-up"));
}

#[test]
fn the_most_specific_variable_names_the_cache() {
    let home = TempDir::new().unwrap();
    let cache = |variables: &[(&str, &str)]| hub(&home, variables).cache;
    assert_eq!(cache(&[("HF_HOME", "a"), ("HF_HUB_CACHE", "b")]), Path::new("b"));
    assert_eq!(cache(&[("HF_HOME", "a"), ("XDG_CACHE_HOME", "b")]), Path::new("a/hub"));
    assert_eq!(cache(&[("HF_HOME", "~/hf")]), home.path().join("hf/hub"));
    assert_eq!(cache(&[("HF_HUB_CACHE", "~")]), home.path());
    assert_eq!(cache(&[("HF_HOME", "")]), home.path().join(".cache/huggingface/hub"));
}
