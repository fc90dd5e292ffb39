inert: ["*.aquasecurity.github.io"]
