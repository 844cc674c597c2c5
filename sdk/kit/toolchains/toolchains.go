// Package toolchains names the places of tools that the builds of several languages use.
package toolchains

// C is for [sdk.Language.Toolchains]: the C compilers and libraries that the user's environment names.
var C = []string{"$CC", "$CXX", "$AR", "$PKG_CONFIG_PATH", "$PKG_CONFIG_PATH/../../lib", "$PKG_CONFIG_PATH/../../include"}
