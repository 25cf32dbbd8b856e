export const Plugins = () => null;
