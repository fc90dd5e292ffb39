//! `make playground EXAMPLE=NAME`: a shell in which to apply and destroy an example by hand.

use testbed::{Playground, Result, bail};

const COMMANDS: &str = "  tofu apply      creates the stack
  populate        then adds what exists outside Terraform
  cloud           lists what is in the simulated cloud
  tofu destroy    destroys the stack
  exit            stops the cluster, and removes the copy with your edits

terraform-provider-teardown, kubectl and helm use this cluster too.";

fn main() -> Result<()> {
    let arguments = Vec::from_iter(std::env::args().skip(1));
    let [provider, example] = &arguments[..] else {
        bail!(
            "usage: make playground EXAMPLE=NAME, with one of {}",
            Playground::examples().join(", ")
        );
    };
    println!("Starting a cluster on loopback. The first run also installs the tools.");
    let playground = Playground::start(example, &std::path::absolute(provider)?)?;
    println!("\nThis shell is in an initialised copy of examples/{example}.\n\n{COMMANDS}");
    println!(
        "In another terminal: export KUBECONFIG={}\n",
        playground.kubeconfig().display()
    );
    // A destroy that fails is part of the play, so the last command's status is not ours.
    playground.shell(&[]).map(drop)
}
