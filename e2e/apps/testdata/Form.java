import java.awt.*;
import java.awt.event.*;
import javax.swing.*;

/** A form in Swing, above a line that it paints itself, as an editor does. */
public class Form {
    static JLabel status = new JLabel("Ready");

    static class Line extends JPanel {
        String text = "alpha bravo charlie";
        boolean selected, command;

        Line() {
            setPreferredSize(new Dimension(400, 120));
            setFont(new Font("Dialog", Font.PLAIN, 18));
            addMouseListener(new MouseAdapter() {
                public void mousePressed(MouseEvent e) {
                    requestFocusInWindow();
                    int at = 0;
                    while (at < text.length() - 1 && 20 + getFontMetrics(getFont()).stringWidth(text.substring(0, at + 1)) < e.getX()) at++;
                    status.setText("Hit " + Character.toUpperCase(text.charAt(text.lastIndexOf(' ', at) + 1)) + "!");
                }
            });
            addKeyListener(new KeyAdapter() {
                public void keyTyped(KeyEvent e) {
                    if (e.isControlDown()) { // Control+a selects all, and any other takes the next key
                        selected |= e.getKeyChar() == 1;
                        command = e.getKeyChar() != 1;
                    } else if (command) {
                        command = false;
                    } else {
                        text = (selected ? "" : text) + e.getKeyChar();
                        selected = false;
                        repaint();
                    }
                }
            });
        }

        protected void paintComponent(Graphics g) {
            super.paintComponent(g);
            ((Graphics2D) g).setRenderingHint(RenderingHints.KEY_TEXT_ANTIALIASING, RenderingHints.VALUE_TEXT_ANTIALIAS_ON);
            g.drawString(text, 20, 60);
        }
    }

    public static void main(String[] args) {
        SwingUtilities.invokeLater(() -> {
            JPanel form = new JPanel(new GridLayout(0, 2, 30, 20));
            JTextField name = new JTextField("Nobody", 16);
            JButton save = new JButton("Save");
            JCheckBox gift = new JCheckBox("Gift wrap");
            JComboBox<String> size = new JComboBox<>(new String[] {"Small", "Medium", "Large"});
            save.addActionListener(e -> status.setText("Saved " + name.getText() + (gift.isSelected() ? " gift " : " ") + size.getSelectedItem()));
            for (JComponent part : new JComponent[] {new JLabel("Name"), name, gift, size, save, status}) form.add(part);
            JFrame window = new JFrame("Java form");
            JMenu menu = new JMenu("File");
            menu.add("Refresh").addActionListener(e -> status.setText("Refreshed"));
            window.setJMenuBar(new JMenuBar());
            window.getJMenuBar().add(menu);
            window.add(form, BorderLayout.NORTH);
            window.add(new Line());
            window.pack();
            window.setVisible(true);
        });
    }
}
