//! `acl classify` with a hub and a proxy on the loopback interface.

use std::io::{BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::os::unix::process::ExitStatusExt;
use std::process::{Child, Command, Stdio};
use std::thread;
use std::time::Duration;

use tempfile::TempDir;

use crate::ACL;
use crate::files::count;

const SNAPSHOT: &str =
    "hf/hub/models--microsoft--resnet-50/snapshots/34c2154c194f829b11125337b98c8f5f9965ff19";

struct Server(TcpListener);

impl Server {
    fn new() -> Self {
        Self(TcpListener::bind("127.0.0.1:0").unwrap())
    }

    fn address(&self) -> String {
        format!("http://{}", self.0.local_addr().unwrap())
    }

    /// Starts on a reply, if a request is waiting.
    fn answer(&self) -> Option<TcpStream> {
        self.0.set_nonblocking(true).unwrap();
        let (mut stream, _) = self.0.accept().ok()?;
        stream.set_nonblocking(false).unwrap();
        BufReader::new(&stream).lines().map_while(Result::ok).find(String::is_empty);
        stream.write_all(b"HTTP/1.1 200 OK\r\n\r\n{").unwrap();
        Some(stream)
    }
}

/// Starts the command in `home`, after `prelude` in a shell, with no variables but these.
fn classify(home: &TempDir, prelude: &str, variables: &[(&str, &str)]) -> Child {
    image::RgbImage::new(8, 8).save(home.path().join("photo.png")).unwrap();
    let mut command = Command::new("/bin/sh");
    command.args(["-c", &format!(r#"{prelude} exec "$0" classify photo.png"#), ACL]);
    command.env_clear().env("HOME", home.path()).env("HF_HOME", "~/hf").envs(variables.to_vec());
    command.current_dir(home).stderr(Stdio::piped()).spawn().unwrap()
}

fn while_running<T>(child: &mut Child, mut poll: impl FnMut() -> Option<T>) -> T {
    loop {
        if let Some(found) = poll() {
            return found;
        }
        assert_eq!(child.try_wait().unwrap(), None);
        thread::sleep(Duration::from_millis(5));
    }
}

#[test]
fn a_proxy_is_used_unless_the_hub_is_exempt() {
    for (exempt, asked) in [("", 1), ("127.0.0.1", 0)] {
        let (home, servers) = (TempDir::new().unwrap(), [Server::new(), Server::new()]);
        let [hub, proxy] = servers.each_ref().map(Server::address);
        let variables = [("HF_ENDPOINT", &*hub), ("HTTP_PROXY", &proxy), ("NO_PROXY", exempt)];
        let mut child = classify(&home, "", &variables);
        let which = || servers.iter().position(|server| server.answer().is_some());
        assert_eq!(while_running(&mut child, which), asked);
        assert_eq!(child.wait().unwrap().code(), Some(1));
    }
}

#[test]
fn a_signal_removes_the_file_that_is_being_written() {
    let (hangup, terminate) = (libc::SIGHUP, libc::SIGTERM);
    for (prelude, signals, fatal) in [
        ("", &[terminate][..], terminate),
        ("", &[libc::SIGINT, terminate], libc::SIGINT),
        ("trap '' HUP;", &[hangup, terminate], terminate),
    ] {
        let (home, hub) = (TempDir::new().unwrap(), Server::new());
        let mut child = classify(&home, prelude, &[("HF_ENDPOINT", &hub.address())]);
        let _unfinished = while_running(&mut child, || hub.answer());
        let snapshot = home.path().join(SNAPSHOT);
        while_running(&mut child, || (count(&snapshot) == 1).then_some(()));
        for signal in signals {
            let kill = format!("kill -{signal} {}", child.id());
            Command::new("sh").args(["-c", &kill]).status().unwrap();
        }
        // A shell's background jobs, which these tests may be, are born ignoring interrupts.
        let ended_by = child.wait().unwrap().signal().unwrap();
        assert!([fatal, terminate].contains(&ended_by), "{ended_by}");
        assert_eq!(count(&snapshot), 0);
    }
}
