// Package examples holds whole programs that use Gantry, one in each folder.
// README.md lists them. Nothing in or below this package is part of Gantry's API.
package examples
