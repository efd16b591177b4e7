// Package manual checks the README and docs/ against the product: it runs the
// tutorial, tries the table of tools' input, and follows every link.
package manual
