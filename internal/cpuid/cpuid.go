// Package cpuid tells what golang.org/x/sys/cpu does not of an amd64 processor. It is empty on other architectures.
package cpuid
